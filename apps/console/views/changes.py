"""How a form that changes something is answered. With htmx the page stays, and with it whatever was typed."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from apps.accounts.access import UserRequest, View, for_readers
from apps.agents.incidents import lifecycle
from apps.console.views.errors import problem
from apps.estate.errors import SourceUnavailable
from apps.investigations.service import BadQuestion, TooManyRunning
from apps.tools.action_contract import ActionRefused

REFUSALS = (ActionRefused, lifecycle.ChangeRefused, SourceUnavailable, BadQuestion, TooManyRunning)


class Done(NamedTuple):
    message: str
    path: str  # where the result shows
    leaves_page: bool = False


def change(view: Callable[..., Done]) -> View:
    @for_readers
    @require_POST
    @wraps(view)
    def answered(request: UserRequest, **route: Any) -> HttpResponse:
        stays = bool(request.htmx)
        try:
            done = view(request, **route)
        except REFUSALS as refusal:
            if stays:
                return render(request, "work/_said.html", {"message": str(refusal), "tone": "bad"})
            return problem(request, 409, "That was not done", str(refusal))
        if stays and not done.leaves_page:
            return trigger_client_event(render(request, "work/_said.html", {"message": done.message}), "done")
        messages.success(request, done.message)
        return HttpResponseClientRedirect(done.path) if stays else redirect(done.path)

    return answered
