"""What a suite is told: how much to do, and where its estates are."""

from pathlib import Path
from random import Random

from pydantic import BaseModel

from apps.simulator.questions.cases import Case, Paper


class Estate(BaseModel):
    terminals: int
    paper: Paper
    environment: dict[str, str]  # in which Tillwatch reads this estate

    def cases(self, draw: int) -> list[Case]:
        """Half of them, plain and loose alike, in no order. An odd draw has the half that an even one lacks."""
        shuffled, half = (
            Random(self.paper.seed).sample(self.paper.cases, len(self.paper.cases)),
            len(self.paper.cases) // 2,
        )
        return shuffled[half:] if draw % 2 else shuffled[:half]


class Plan(BaseModel):
    folder: Path
    small: Estate
    large: Estate
    rounds: int
    soak_seconds: int
    draw: int = 0  # of questions, keys and months

    def scaled(self, at_full_size: int) -> int:
        """A smaller estate gets proportionally less of everything."""
        return max(1, at_full_size * self.large.terminals // 100_000)

    def random(self) -> Random:
        return Random(f"{self.large.paper.seed} {self.draw}")
