from django.db import models


class Agent(models.TextChoices):
    FLEET_HEALTH = "A1", "A1 Fleet health"
    CONFIG_COMPLIANCE = "A2", "A2 Config compliance"
    ROLLOUT = "A3", "A3 Rollout"
    SETTLEMENT = "A4", "A4 Settlement"
    RISK_TRIAGE = "A5", "A5 Risk triage"
    INVESTIGATION = "A6", "A6 Investigation"
    ORCHESTRATOR = "A7", "A7 Orchestrator"
    INFRA = "A8", "A8 Infra and switch"


class Mode(models.TextChoices):
    """From the least freedom to the most."""

    SHADOW = "shadow", "Shadow"
    SUGGEST = "suggest", "Suggest"
    AUTO_LOW_RISK = "auto_low_risk", "Auto, low risk"
    AUTO = "auto", "Auto"
