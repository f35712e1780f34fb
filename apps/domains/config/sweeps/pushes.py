from apps.domains.config.sweeps import PUSHES

__all__ = ["PUSHES"]
