"""The page from which a supervisor breaks the simulated estate."""

import os
from collections import defaultdict

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.console.views.changes import Done, change
from apps.core import clock
from apps.policy.supervision import may_supervise
from apps.simulator.demo.faults import NotInjected, inject
from apps.simulator.live.faults.catalogue import KINDS
from apps.tools.action_contract import ActionRefused

# By the module that declares the faults.
GROUPS = {
    "fleet": ("Terminals and networks", "An outage shows within a minute. One silent terminal is given an hour."),
    "configuration": ("Configuration", "Most publish a new version of a template."),
    "releases": ("Rollouts", "Each starts a rollout, whose first wave takes half an hour."),
    "settlement": ("Settlement", "Each befalls the next settlement run, which starts near 03:00."),
    "risk": ("Risk", "Hits build up over some hours of trade."),
    "infra": ("Servers", "A trend takes an hour or more to show."),
}


@for_readers
@require_safe
def faults(request: UserRequest) -> HttpResponse:
    _check(request)
    kinds = defaultdict(list)
    for name, kind in KINDS.items():
        kinds[kind.begin.__module__.rpartition(".")[2]].append((name, name.replace("_", " "), kind.summary))
    groups = [(title, note, kinds[module]) for module, (title, note) in GROUPS.items()]
    return render(request, "demo/faults.html", {"groups": groups, "now": clock.now()})


@change
def inject_fault(request: UserRequest, fault: str) -> Done:
    _check(request)
    if fault not in KINDS:
        raise Http404
    try:
        return Done(inject(fault, os.environ), reverse("home"), leaves_page=True)
    except NotInjected as error:
        raise ActionRefused(str(error)) from None


def _check(request: UserRequest) -> None:
    if not settings.INSIDE_DEMO:
        raise Http404
    if not may_supervise(request.user):
        raise PermissionDenied("Only a supervisor of the whole estate can inject a fault.")
