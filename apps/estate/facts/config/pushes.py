"""Configuration pushes: what each terminal should have, what was sent, and how far it got."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from enum import StrEnum
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Case, Count, Exists, F, Max, Min, OuterRef, Q, QuerySet, When
from pydantic import Field

from apps.analysis.usual import Share, high_usual_share, usual_share
from apps.core import clock, wording
from apps.estate.facts import deployments
from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.config.drift import version_columns
from apps.estate.facts.config.templates import OneTemplate
from apps.estate.facts.deployments import Failures
from apps.estate.facts.fleet.offline import is_offline
from apps.estate.facts.fleet.terminals import OneTerminal
from apps.estate.facts.reading import sample
from apps.estate.facts.shapes import Arguments, Result, Row, RowId, Window
from apps.estate.models import Push, Template

GRACE = timedelta(minutes=15)  # for a push to be sent, to be answered, and to show in a heartbeat
TEMPLATES_IN_A_NORM = 16
A_HANDFUL = 20  # among so few, each terminal that is behind matters, whatever is usual
OFFLINE_EXPLAINS = 0.9  # of those that never answered, so many being offline leaves no doubt
HARDLY_EVER = Failures(failed=5, total=1000)  # what is usual at a stage that has no norm


class Stage(StrEnum):
    """How far a template got with a terminal, over all its pushes. The furthest is first."""

    NOT_APPLIED = "not_applied"
    ACCEPTED = "accepted"
    REFUSED = "refused"
    UNANSWERED = "unanswered"
    UNSENT = "unsent"
    UNDER_WAY = "under_way"


FAULTS = (Stage.REFUSED, Stage.UNSENT, Stage.UNANSWERED, Stage.NOT_APPLIED)


def stage_conditions() -> dict[Stage, Q]:
    overdue = clock.now() - GRACE
    return {
        Stage.ACCEPTED: Q(status="acknowledged"),
        Stage.REFUSED: Q(status="failed"),
        Stage.UNANSWERED: Q(status="sent", sent_at__lt=overdue),
        Stage.UNSENT: Q(status="pending", inserted_at__lt=overdue),
    }


def furthest_stage() -> Min:
    """An aggregate: the place in Stage that a group of pushes reached. It counts any acknowledgement as accepted."""
    places = list(Stage)
    cases = [When(condition, then=places.index(stage)) for stage, condition in stage_conditions().items()]
    return Min(Case(*cases, default=places.index(Stage.UNDER_WAY)))


def not_applied(pushes: QuerySet[Push]) -> QuerySet[Push]:
    """Acknowledged a while ago, with nothing accepted since, by a terminal that reports another version."""
    stale = [
        Q(config_type=config_type, **{f"terminal__{column}__isnull": False}) & ~Q(version=F(f"terminal__{column}"))
        for config_type, column in version_columns().items()
    ]
    replaced = Push.objects.filter(
        serial_number=OuterRef("serial_number"),
        config_type=OuterRef("config_type"),
        inserted_at__gt=OuterRef("inserted_at"),
        status="acknowledged",
    ).exclude(template_id=OuterRef("template_id"))
    active = list(Template.objects.filter(is_active=True).values_list("id", flat=True))
    settled = pushes.filter(status="acknowledged", template_id__in=active, answered_at__lt=clock.now() - GRACE)
    return settled.filter(reduce(or_, stale, Q(pk__in=[])), ~Exists(replaced))


class PushSearch(OneTerminal):
    config_type: str | None = Field(default=None, description="parameter, emv_config, keys_config or application")
    template_id: RowId | None = None


class PushRow(Row):
    template_id: int
    config_type: str
    version: str
    status: str = Field(description="pending, then sent, then acknowledged or failed")
    error_message: str | None = Field(default=None, description="the device's text")
    triggered_by: str | None = None
    inserted_at: datetime
    sent_at: datetime | None
    answered_at: datetime | None


class PushHistory(Result):
    total: int
    by_status: dict[str, int]
    pushes: list[PushRow]

    def summary(self) -> str:
        outcomes = wording.listed(f"{count:,} {status}" for status, count in self.by_status.items())
        return f"{wording.count(self.total, 'push', 'pushes')}: {outcomes}." if self.total else "Nothing was pushed."


def get_push_history(args: PushSearch) -> PushHistory:
    """The configuration pushes to one terminal, newest first."""
    rows = Push.objects.filter(**args.model_dump(exclude_none=True))
    by_status = dict(rows.values_list("status").annotate(Count("id")).order_by("status"))
    pushes = sample(rows.order_by("-inserted_at", "-id"), PushRow)
    return PushHistory(total=sum(by_status.values()), by_status=by_status, pushes=pushes)


class Outcomes(Row):
    """Terminals, by the furthest that any push of the template got."""

    terminals: int = 0
    pushes: int = 0
    accepted: int = 0
    not_applied: int = Field(default=0, description="acknowledged, but the reported version is another")
    refused: int = 0
    unanswered: int = 0
    unsent: int = 0
    under_way: int = Field(default=0, description="too recent to judge")
    first_pushed_at: datetime | None = None
    last_pushed_at: datetime | None = None

    def at(self, stage: Stage) -> Failures:
        """Those stopped at a stage, of those that reached it."""
        reached = list(Stage)[: list(Stage).index(stage) + 1]
        if stage is Stage.NOT_APPLIED:
            reached.append(Stage.ACCEPTED)
        return Failures(failed=getattr(self, stage), total=sum(getattr(self, other) for other in reached))

    @property
    def behind(self) -> int:
        return sum(getattr(self, stage) for stage in FAULTS)


class TemplateOutcomes(Outcomes):
    template_id: int


class PushWindow(Window, Cohort):
    config_type: str | None = None


class PushOutcomeStats(Result):
    templates: list[TemplateOutcomes]

    def summary(self) -> str:
        pushes = wording.count(sum(row.pushes for row in self.templates), "push", "pushes")
        return f"{pushes} of {wording.count(len(self.templates), 'template')} in the window."


def get_push_outcome_stats(args: PushWindow) -> PushOutcomeStats:
    """For each template pushed in a window: how many terminals accepted, refused, never answered or were never sent it.

    The templates that left most terminals behind come first.
    """
    pushes = Push.objects.filter(args.terminal_filter("terminal__"), **args.covering("inserted_at"))
    if args.config_type:
        pushes = pushes.filter(config_type=args.config_type)
    reached, so_far = {}, Q()
    for stage, condition in stage_conditions().items():
        so_far |= condition
        reached[stage.value] = _terminals(so_far)
    stale = dict(not_applied(pushes).values_list("template_id").annotate(n=_terminals()))
    templates = []
    for row in pushes.values("template_id").annotate(**reached, terminals=_terminals(), **_extent()):
        counts, before = dict(row), 0
        for name in reached:
            counts[name], before = counts[name] - before, counts[name]
        outcomes = TemplateOutcomes(**counts, under_way=counts["terminals"] - before)
        outcomes.not_applied = stale.get(outcomes.template_id, 0)
        outcomes.accepted -= outcomes.not_applied
        templates.append(outcomes)
    return PushOutcomeStats(templates=sorted(templates, key=lambda row: (-row.behind, -row.template_id)))


def _terminals(condition: Q | None = None) -> Count:
    return Count("serial_number", distinct=True, filter=condition)


def _extent() -> dict[str, Any]:
    return {"pushes": Count("id"), "first_pushed_at": Min("inserted_at"), "last_pushed_at": Max("inserted_at")}


class TemplateCohort(OneTemplate, Cohort):
    def pushes(self) -> QuerySet[Push]:
        return Push.objects.filter(self.terminal_filter("terminal__"), template_id=self.template_id)


class TerminalBehind(Row):
    serial_number: str
    stage: Stage


class TemplateDelivery(Result, Outcomes):
    unanswered_and_offline: int = Field(description="of those that never answered, how many are offline now")
    terminals_behind: list[TerminalBehind]

    def summary(self) -> str:
        return f"It was pushed to {wording.count(self.terminals, 'terminal')}, of which {self.accepted:,} took it."


def get_template_delivery(args: TemplateCohort) -> TemplateDelivery:
    """How far one template got with the terminals that it was pushed to, and which of them are behind."""
    pushes, places = args.pushes(), list(Stage)
    stages = {serial: places[n] for serial, n in pushes.values_list("serial_number").annotate(n=furthest_stage())}
    stages |= dict.fromkeys(not_applied(pushes).values_list("serial_number", flat=True), Stage.NOT_APPLIED)
    offline = set(pushes.filter(is_offline("terminal__"), status="sent").values_list("serial_number", flat=True))
    return TemplateDelivery(
        **pushes.aggregate(**_extent()),
        **Counter(stage.value for stage in stages.values()),
        terminals=len(stages),
        unanswered_and_offline=sum(stages.get(serial) is Stage.UNANSWERED for serial in offline),
        terminals_behind=[
            TerminalBehind(serial_number=serial, stage=stage)
            for serial, stage in sorted(stages.items())
            if stage in FAULTS
        ],
    )


class NormSearch(Arguments):
    template_id: RowId | None = Field(default=None, description="the template to judge, which is left out")


class PushNorm(Result):
    templates_compared: int
    refused: Failures | None = Field(description="of the pushes answered")
    unanswered: Failures | None = Field(description="of the pushes sent")

    def summary(self) -> str:
        if not self.refused:
            return "There are too few other pushes to say what is usual."
        silent = f", and up to {wording.percent(self.unanswered.share.rate)} go unanswered" if self.unanswered else ""
        return f"With sound templates, {wording.percent(self.refused.share.rate)} of pushes are refused{silent}."


def get_push_norm(args: NormSearch) -> PushNorm:
    """How often a push is usually refused or unanswered here, from the templates nearest in time that went well."""
    deployments.require_whole_estate()
    pushed = Template.objects.filter(Exists(Push.objects.filter(template_id=OuterRef("id"))))
    others = deployments.neighbours(pushed, args.template_id, TEMPLATES_IN_A_NORM)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    groups = Push.objects.filter(template_id__in=others).values_list("template_id", "status")
    for template_id, status, pushes in groups.annotate(Count("id")):
        counts[template_id][status] = pushes
    answered = [Share(count["failed"], count["failed"] + count["acknowledged"]) for count in counts.values()]
    sent = [Share(count["sent"], count.total() - count["pending"]) for count in counts.values()]
    return PushNorm(
        templates_compared=len(others),
        refused=Failures.of(usual_share(answered)),
        unanswered=Failures.of(high_usual_share(sent)),
    )


class PushBacklog(Result):
    pending: int
    terminals: int
    oldest_pending_at: datetime | None
    sent: int
    last_sent_at: datetime | None

    def summary(self) -> str:
        return f"Of the pushes queued in the window, {self.pending:,} are still waiting and {self.sent:,} were sent."


def get_push_backlog(args: Window) -> PushBacklog:
    """Of all the pushes queued in a window, how many the TMS has not sent. Use it to tell whether the queue moves."""
    deployments.require_whole_estate()
    waiting = Q(status="pending")
    return PushBacklog(
        **Push.objects.filter(**args.covering("inserted_at")).aggregate(
            pending=Count("id", filter=waiting),
            terminals=_terminals(waiting),
            oldest_pending_at=Min("inserted_at", filter=waiting),
            sent=Count("id", filter=~waiting),
            last_sent_at=Max("sent_at"),
        )
    )
