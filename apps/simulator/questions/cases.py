"""Questions with their right answers, and the estate that they are about."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from apps.simulator.faults.incident import Incident
from apps.simulator.questions.voice import Voice
from apps.simulator.questions.wordings import WORDINGS, WRAPPINGS
from apps.simulator.world.world import World


class Case(BaseModel):
    kind: str
    phrasing: Literal["plain", "loose"] = "plain"
    question: str
    causes: list[str] = []
    culprit: dict[str, str | int] = {}
    needs_input: bool = False
    mentions: list[str] = []


class Paper(BaseModel):
    """Each incident is asked twice in a row: plainly, then loosely."""

    seed: str
    as_of: datetime
    time_zone: str
    secrets: list[str]
    cases: list[Case]


def ask_about(world: World, incidents: Iterable[Incident]) -> Iterator[Case]:
    random = world.random("questions")
    for incident in incidents:
        wordings = WORDINGS[incident.form]
        plain = Case(
            kind=incident.kind,
            question=random.choice(wordings.plain).format_map(Voice(world, incident, random, is_loose=False)),
            causes=list(incident.causes),
            culprit={
                key: value if isinstance(value, str | int) else value.id for key, value in incident.culprit.items()
            },
            needs_input=incident.needs_input,
            mentions=list(incident.mentions()),
        )
        loose = random.choice(wordings.loose).format_map(Voice(world, incident, random, is_loose=True))
        loose = random.choice(WRAPPINGS).format(loose)
        loose = random.choices((loose, loose.lower(), loose.upper()), (6, 3, 1))[0]
        yield plain
        yield plain.model_copy(update={"phrasing": "loose", "question": loose})
