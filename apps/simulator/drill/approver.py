"""A simulated supervisor, who knows nothing of the faults and so approves wrong proposals as readily as right ones."""

from contextlib import suppress
from datetime import datetime
from random import Random

from apps.accounts.models import User
from apps.agents.actions.approving import approve
from apps.agents.models import Action
from apps.core import clock
from apps.simulator.drill.terms import ANSWERS_BY_DAY, ANSWERS_BY_NIGHT, OVERLOOKED_SHARE
from apps.simulator.live.run import OFFICE_HOURS
from apps.tools.action_contract import ActionRefused


class Approver:
    def __init__(self, user: User, seed: int) -> None:
        self.user, self.seed = user, seed
        self._answers_at: dict[int, datetime | None] = {}

    def approve_what_is_due(self) -> None:
        for number, at in self._answers_at.items():
            if at and at <= clock.now():
                self._answers_at[number] = None
                with suppress(ActionRefused):  # it has expired, or its incident is over
                    approve(Action.objects.get(pk=number), self.user)

    def notice_requests(self) -> None:
        now, (opens, closes) = clock.now(), OFFICE_HOURS
        delay = ANSWERS_BY_DAY if opens <= clock.local(now).hour < closes else ANSWERS_BY_NIGHT
        for number, tool in Action.objects.awaiting_approval().values_list("pk", "tool"):
            if number not in self._answers_at:
                is_overlooked = Random(f"{self.seed}/{tool}/{now}").random() < OVERLOOKED_SHARE
                self._answers_at[number] = None if is_overlooked else now + delay

    def next_answer(self) -> datetime | None:
        return min(filter(None, self._answers_at.values()), default=None)
