"""Watched queries. A link from a saved query chooses it in the form, with `?saved=`."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from apps.accounts.access import UserRequest, for_readers
from apps.accounts.models import User
from apps.agents.models import WatchedQuery
from apps.console.views.changes import Done, change
from apps.domains.overview import watching
from apps.estate.errors import SourceUnavailable
from apps.queries.models import SavedQuery


class WatchForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = WatchedQuery
        fields = ["saved", "name", "span", "test", "threshold", "severity", "domain"]

    def __init__(self, user: User, *data: Any, **options: Any) -> None:
        super().__init__(*data, **options)
        self.fields["saved"].queryset = SavedQuery.objects.visible_to(user)  # type: ignore[attr-defined]


@for_readers
@require_http_methods(["GET", "HEAD", "POST"])
def watched(request: UserRequest) -> HttpResponse:
    rows = watching.watched_by(request.user)
    if request.method != "POST":
        form = WatchForm(request.user, initial={"saved": request.GET.get("saved")})
    else:
        watching.require_watcher(request.user)
        if (form := WatchForm(request.user, request.POST)).is_valid():
            try:
                new = watching.start_watching(request.user, form.instance)
            except (ValidationError, SourceUnavailable) as refusal:
                form.add_error(None, refusal.messages if isinstance(refusal, ValidationError) else str(refusal))
            else:
                messages.success(request, f"“{new.name}” is watched.")
                return redirect(watching.PATH)
    context = {"rows": rows, "form": form, "may_watch": watching.may_watch(request.user)}
    return render(request, "incidents/watched.html", context, status=400 if form.errors else 200)


@change
def stop(request: UserRequest, number: int) -> Done:
    watching.stop_watching(request.user, found := get_object_or_404(watching.watched_by(request.user), pk=number))
    return Done(f"“{found.name}” is no longer watched.", watching.PATH, leaves_page=True)
