from apps.agents.admin import actions, fingerprints

__all__ = ["actions", "fingerprints"]
