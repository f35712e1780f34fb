"""How a form that changes something is answered. With htmx the page stays, and with it whatever was typed."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from apps.accounts.access import UserRequest, View, for_readers, has_bearer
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

    @wraps(view)
    def heard(request: UserRequest, **route: Any) -> HttpResponse:
        """htmx would follow the way to the login page, and show that as the answer."""
        if request.htmx and not request.user.is_authenticated and not has_bearer(request):
            page = request.htmx.current_url_abs_path or reverse("home")
            return HttpResponseClientRedirect(redirect_to_login(page).url)
        return answered(request, **route)

    return heard
