from typing import Any

from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "apps.agents"

    def ready(self) -> None:
        from apps.agents.models.decisions import action_finished
        from apps.core.auditing import audit

        audit(self.get_model("NoticeRoute"))
        action_finished.connect(_expect_outcomes)


def _expect_outcomes(action: Any, **signal: Any) -> None:
    """Imported late, so that a process which only reads never loads what can act."""
    from apps.agents.outcomes.labelling import expect_outcomes

    expect_outcomes(action)
