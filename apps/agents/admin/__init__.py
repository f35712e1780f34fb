from apps.agents.admin import actions, fingerprints, outcomes

__all__ = ["actions", "fingerprints", "outcomes"]
