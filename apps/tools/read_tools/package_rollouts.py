"""The rollouts of a package. Reports speak of packages, but actions name a rollout."""

from datetime import datetime

from pydantic import Field

from apps.core import wording
from apps.estate.models import Rollout
from apps.tools.contract import Arguments, Result, Row, RowId, read_tool
from apps.tools.queries import sample


class OnePackage(Arguments):
    package_id: RowId


class RolloutRow(Row):
    rollout_id: int = Field(validation_alias="id")
    status: str
    inserted_at: datetime


class PackageRollouts(Result):
    rollouts: list[RolloutRow]

    def summary(self) -> str:
        running = sum(rollout.status == "running" for rollout in self.rollouts)
        return f"The package has {wording.count(len(self.rollouts), 'rollout')}, {running} of them running."


@read_tool("tms")
def get_package_rollouts(args: OnePackage) -> PackageRollouts:
    """A package's rollouts, newest first, with the ids by which one is paused or rolled back."""
    return PackageRollouts(
        rollouts=sample(Rollout.objects.filter(package_id=args.package_id).order_by("-id"), RolloutRow)
    )
