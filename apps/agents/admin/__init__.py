from apps.agents.admin import fingerprints

__all__ = ["fingerprints"]
