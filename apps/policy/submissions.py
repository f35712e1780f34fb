"""Every form in the admin is acted on once, and only if its row is still as the form showed it."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from auditlog.models import LogEntry
from django.contrib import messages
from django.contrib.admin import ModelAdmin
from django.contrib.admin.utils import unquote
from django.db import IntegrityError, transaction
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin

from apps.core.models import Submission
from apps.policy.edit_log import changes_in_words, edition_of

REMEMBERED_FOR = timedelta(days=1)
ALWAYS_HEARD = ("login", "logout", "policy_switch_throw")  # a kill switch is never refused

View = Callable[..., HttpResponse]


class SubmissionGuard(MiddlewareMixin):
    """It calls the view itself, so it stands after every other middleware that looks at views."""

    def process_view(self, request: HttpRequest, view: View, args: Any, kwargs: dict[str, Any]) -> HttpResponse | None:
        match = request.resolver_match
        if request.method != "POST" or not match or match.namespace != "admin" or match.url_name in ALWAYS_HEARD:
            return None
        if not request.user.is_staff:
            return None
        return _once(request, lambda: _unless_stale(request, view, kwargs) or view(request, *args, **kwargs))


def _once(request: HttpRequest, act: Callable[[], HttpResponse]) -> HttpResponse:
    """Django masks the CSRF token afresh for each page, so the same body twice is the same page sent twice."""
    if "csrfmiddlewaretoken" not in request.POST:
        return act()
    sent = ascii((request.user.pk, request.get_full_path(), sorted(request.POST.lists())))
    digest, now = salted_hmac("submission", sent, algorithm="sha256").hexdigest(), timezone.now()
    own = Submission.objects.filter(digest=digest)
    try:
        with transaction.atomic():
            Submission.objects.filter(at__lt=now - REMEMBERED_FOR).delete()
            Submission.objects.create(digest=digest, at=now)
    except IntegrityError:
        messages.info(request, "That form was sent twice. It counts once.")
        return redirect(own.values_list("led_to", flat=True).first() or "admin:index")
    led_to = ""
    try:
        response = act()
        led_to = response.get("Location", "")
        return response
    finally:
        if not (led_to and own.update(led_to=led_to)):  # a preview or a fault in the form may be sent again
            own.delete()


def _unless_stale(request: HttpRequest, view: View, kwargs: dict[str, Any]) -> HttpResponse | None:
    """None if this is no form about a row."""
    admin: ModelAdmin[Model] | None = getattr(view, "model_admin", None)
    if not (admin and "object_id" in kwargs and "edition" in request.POST):
        return None
    with transaction.atomic():
        row = admin.get_object(request, unquote(kwargs["object_id"]))
        if row and admin.has_change_permission(request, row):
            type(row)._base_manager.select_for_update().filter(pk=row.pk).first()
            if edition_of(row) != request.POST["edition"]:
                messages.error(request, _overtaken(row))
                return redirect(request.get_full_path())
        return view(request, **kwargs)


def _overtaken(row: Model) -> str:
    edit = LogEntry.objects.get_for_object(row).order_by("-pk").first()
    told = "; ".join(f"{name}: {change}" for name, change in changes_in_words(edit)) if edit else ""
    who = edit.actor if edit and edit.actor else "Tillwatch"
    return f"Nothing was saved: {who} changed this after you opened it ({told}). It is shown as it now stands."
