from apps.policy.admin import edits, home, policies, restraints, sidebar, switches, windows

__all__ = ["edits", "home", "policies", "restraints", "sidebar", "switches", "windows"]
