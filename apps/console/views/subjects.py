"""A page for each kind of subject: what the estate holds on it, its incidents, and questions to ask of it."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.agents.models import Finding, Incident
from apps.agents.models.incidents import About
from apps.console.pictures.hops import Hops
from apps.console.pictures.segments import failed_upgrades
from apps.console.pictures.settlement_run import CHECKPOINT_TITLES, against_usual
from apps.console.pictures.terminal import battery, presence
from apps.console.pictures.waves import by_wave
from apps.core import clock, wording
from apps.domains import profiles
from apps.investigations import service
from apps.investigations.scope.kinds import all_kinds
from apps.investigations.scope.subject import Scope

INCIDENTS_SHOWN = 10

P = TypeVar("P", bound=profiles.Profile)


class Question(NamedTuple):
    label: str
    text: str
    scope: Scope


@for_readers
@require_safe
def terminal(request: UserRequest, ref: str) -> HttpResponse:
    profile, now = profile_of(profiles.terminal, ref, request), clock.now()
    kinds = ["offline", "payments", "push", "rollout", "changes"]
    is_online = profile.terminal and profile.terminal.status == "online"
    if is_online and profile.drift and not all(target.is_met for target in profile.drift.targets):
        kinds.sort(key=lambda kind: kind != "push")
    tid = profile.identity.tid if profile.identity else None
    context = {
        "presence": profile.history and presence(profile.history, now - profiles.DEVICE_HISTORY, now),
        "battery": profile.readings and battery(profile.readings),
        "latest": {item.item_key: item for item in reversed(profile.readings.readings)} if profile.readings else {},
        "questions": _questions(kinds, f"terminal {ref}", serial_number=ref, tid=tid),
        "incidents": _incidents(request, _about(About.TERMINAL, ref)),
    }
    return subject_page(request, "terminal", profile, context, ref)


@for_readers
@require_safe
def merchant(request: UserRequest, ref: str) -> HttpResponse:
    profile = profile_of(profiles.merchant, ref, request)
    payouts = Finding.objects.filter(subject_type=About.SETTLEMENT_DAY.value, data__mid=ref)
    kinds = ["payments", "offline", "lookup.settlement", "risk", "changes"]
    context = {
        "questions": _questions(kinds, f"MID {ref}", mid=ref),
        "incidents": _incidents(
            request, Q(mid=ref) | Q(subject_type=About.MERCHANT, subject_ref=ref) | Q(pk__in=payouts.values("incident"))
        ),
    }
    return subject_page(request, "merchant", profile, context, ref)


@for_readers
@require_safe
def payment(request: UserRequest, ref: str) -> HttpResponse:
    try:
        day = date.fromisoformat(request.GET["day"]) if "day" in request.GET else None
    except ValueError:
        raise Http404 from None
    tid = request.GET.get("tid") or None
    if (tid and service.fault_in(tid)) or (day and not 1971 <= day.year < 2200):
        raise Http404
    profile = profile_of(partial(profiles.payment, tid=tid, day=day), ref, request)
    meant = profile.trace.payment if profile.trace and (tid or day) else None
    narrowed = {"tid": meant.tid, "settlement_date": meant.day} if meant else {}
    context = {
        "hops": Hops(profile.trace) if profile.trace and profile.trace.payment else None,
        "questions": _questions(["txn"], f"with RRN {ref}", rrn=ref, **narrowed),
    }
    return subject_page(request, "payment", profile, context, ref)


@for_readers
@require_safe
def area(request: UserRequest, ref: str) -> HttpResponse:
    profile = profile_of(profiles.area, ref, request)
    questions = _questions(["offline", "payments", "changes"], f"terminals in {ref}", segment={"area": ref})
    return subject_page(request, "area", profile, {"questions": questions}, ref)


@for_readers
@require_safe
def rollout(request: UserRequest, number: int) -> HttpResponse:
    profile = profile_of(profiles.rollout, number, request)
    question = f"Is the rollout of package {number} failing, and why?"
    context = {
        "waves": profile.package and by_wave(profile.package),
        "segments": profile.failures and failed_upgrades(profile.failures),
        "questions": [Question("", question, Scope(kind="rollout", package_id=number))],
        "incidents": _incidents(request, Q(subject_type=About.PACKAGE, subject_ref=str(number))),
    }
    return subject_page(request, "rollout", profile, context, str(number))


@for_readers
@require_safe
def rollouts(request: UserRequest) -> HttpResponse:
    return subject_page(request, "rollouts", profiles.recent_rollouts(request.user), {})


@for_readers
@require_safe
def settlement_day(request: UserRequest, ref: str) -> HttpResponse:
    try:
        day = date.fromisoformat(ref)
    except ValueError:
        raise Http404 from None
    profile = profile_of(profiles.settlement_day, day, request)
    question = f"Was the settlement run for {wording.day(day)} late, and why?"
    context = {
        "day": day,
        "earlier": date.fromordinal(day.toordinal() - 1),
        "later": date.fromordinal(day.toordinal() + 1) if day < clock.today() else None,
        "morning": profile.timeline and against_usual(profile.timeline),
        "questions": [Question("", question, Scope(kind="sla", settlement_date=day))],
        "incidents": _incidents(request, _about(About.SETTLEMENT_DAY, day.isoformat())),
    }
    return subject_page(request, "settlement_day", profile, context)


@for_readers
@require_safe
def settlement_days(request: UserRequest) -> HttpResponse:
    profile = profiles.recent_days(request.user)
    days = []
    for day, rows in groupby(profile.history.checkpoints if profile.history else [], lambda row: row.settlement_date):
        steps = {row.checkpoint: row for row in rows}
        days.append((day, [steps.get(name) for name in CHECKPOINT_TITLES]))
    context = {"days": days[::-1], "titles": CHECKPOINT_TITLES.values()}
    return subject_page(request, "settlement_days", profile, context)


def profile_of(read: Callable[..., P], key: object, request: UserRequest) -> P:
    try:
        if isinstance(key, str) and service.fault_in(key):
            raise Http404
        return read(key, request.user)
    except profiles.NoSuchSubject:
        raise Http404 from None


def subject_page(
    request: UserRequest, name: str, profile: profiles.Profile, context: dict[str, Any], key: str = ""
) -> HttpResponse:
    """`key` came in the address, and while the estate is down nothing vouches that it is no card number."""
    shown = service.redacted(key, request.user)
    if profile.is_blank or shown != key:
        context["questions"] = []
    return render(request, f"subjects/{name}.html", context | {"profile": profile, "key": shown})


def _questions(kinds: Sequence[str], subject: str, **scope: Any) -> list[Question]:
    chosen = (all_kinds()[name] for name in kinds)
    return [
        Question(kind.label, kind.example.format(subject=subject), Scope(kind=kind.name, **scope)) for kind in chosen
    ]


def _about(subject_type: About, key: str) -> Q:
    """Its own incidents, and the wider ones that it is part of."""
    findings = Finding.objects.filter(subject_type=subject_type.value, subject_ref=key)
    return Q(subject_type=subject_type, subject_ref=key) | Q(pk__in=findings.values("incident"))


def _incidents(request: UserRequest, condition: Q) -> list[Incident]:
    found = Incident.objects.visible_to(request.user).filter(condition, merged_into=None)
    return list(found.order_by("-pk")[:INCIDENTS_SHOWN])
