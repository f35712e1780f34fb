from apps.policy.admin import policies

__all__ = ["policies"]
