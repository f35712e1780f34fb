from django.db import models


class Agent(models.TextChoices):
    FLEET_HEALTH = "A1", "Fleet health (A1)"
    CONFIG_COMPLIANCE = "A2", "Config compliance (A2)"
    ROLLOUT = "A3", "Rollout (A3)"
    SETTLEMENT = "A4", "Settlement (A4)"
    RISK_TRIAGE = "A5", "Risk triage (A5)"
    INVESTIGATION = "A6", "Investigation (A6)"
    ORCHESTRATOR = "A7", "Orchestrator (A7)"
    INFRA = "A8", "Infra and switch (A8)"

    @property
    def acts(self) -> bool:
        """The others only read and sort, so their mode changes nothing."""
        return self not in (Agent.INVESTIGATION, Agent.ORCHESTRATOR)


class Mode(models.TextChoices):
    """From the least freedom to the most."""

    SHADOW = "shadow", "Shadow"
    SUGGEST = "suggest", "Suggest"
    AUTO_LOW_RISK = "auto_low_risk", "Auto, low risk"
    AUTO = "auto", "Auto"
