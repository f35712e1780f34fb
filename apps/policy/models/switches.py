from django.db import models

from apps.policy.models.agents import Agent


class Switch(models.Model):
    class Name(models.TextChoices):
        LOCAL_ONLY = "local_only", "Local only: nothing is sent to outside models or outside MCP servers"
        KILL_ALL = "kill_all", "Kill switch for all agents"

    name = models.CharField(
        max_length=32,
        unique=True,
        choices=[*Name.choices, *((f"kill_{agent}", f"Kill switch for {agent.label}") for agent in Agent)],
    )
    is_on = models.BooleanField("on", default=False)
    changed_by = models.CharField(max_length=150, blank=True, editable=False)
    changed_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name_plural = "switches"

    def __str__(self) -> str:
        return self.get_name_display()

    @staticmethod
    def kill_name(agent: str) -> str:
        return f"kill_{agent}"
