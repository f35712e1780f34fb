"""Reading, drafting and activating playbooks. Every change goes through the service."""

from typing import Any, cast

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST
from unfold.decorators import display

from apps.accounts.models import User
from apps.core import wording
from apps.core.record_admin import RecordAdmin
from apps.playbooks import service
from apps.playbooks.forms import DraftForm
from apps.playbooks.models import Playbook
from apps.playbooks.rendering import as_html

INCIDENTS_SHOWN = 15
PAGE = "admin:playbooks_playbook_change"


@admin.register(Playbook)
class PlaybookAdmin(RecordAdmin):
    list_display = ["title", "name", "version", "domain", "standing", "success", "source"]
    list_filter = ["status", "domain", "source"]
    search_fields = ["name", "title", "body"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return service.may_edit(request.user)

    @display(description="Status", ordering="status", label={"active": "success", "draft": "warning"})  # type: ignore[untyped-decorator]
    def standing(self, playbook: Playbook) -> tuple[str, str]:
        return playbook.status, playbook.get_status_display()

    @admin.display(description="Success rate")
    def success(self, playbook: Playbook) -> str:
        if not playbook.samples:
            return "No results yet"
        return f"{wording.percent(playbook.successes, playbook.samples)} of {playbook.samples:,}"

    def get_urls(self) -> list[URLPattern]:
        review = self.admin_site.admin_view(require_POST(self.review_view))
        own = [
            path(f"<int:object_id>/{verb}/", review, {"change": change}, name=f"playbooks_playbook_{verb}")
            for verb, change in (("activate", service.activate), ("withdraw", service.withdraw))
        ]
        return [*own, *super().get_urls()]

    def review_view(self, request: HttpRequest, object_id: int, change: Any) -> HttpResponse:
        playbook = self._found(request, object_id)
        with transaction.atomic():
            standing = service.standing_of(playbook.name)
            if service.may_edit(request.user) and request.POST.get("standing", standing) != standing:
                stale = "Nothing was done: its versions changed after you opened the page. Here they are now."
                self.message_user(request, stale, messages.ERROR)
                return redirect(PAGE, playbook.pk)
            change(request.user, playbook)
        self.message_user(request, f"{playbook} is {playbook.get_status_display().lower()}.")
        return redirect(PAGE, playbook.pk)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method == "POST":  # a version never changes; an edit drafts the next
            raise PermissionDenied
        playbook = self._found(request, object_id)
        versions = list(Playbook.objects.filter(name=playbook.name).select_related("author", "reviewed_by"))
        others = [each for each in versions if each != playbook]
        chosen = [each for each in others if str(each.version) == request.GET.get("against")]
        active = [each for each in others if each.status == Playbook.Status.ACTIVE]
        earlier = [each for each in others if each.version < playbook.version]
        context = _shown(playbook, next(iter(chosen + active + earlier), None))
        context |= {"versions": versions, "success": self.success(playbook), "original": playbook}
        context["standing"] = " ".join(each.status for each in versions)
        return self._page(request, "version", playbook.title, context)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        start = self._found(request, request.GET["from"]) if "from" in request.GET else None
        latest = Playbook.objects.filter(name=start.name).first() if start else None
        initial = {"name": start.name, "after": latest.version, **start.content()} if start and latest else {"after": 0}
        form = DraftForm(request.POST or None, initial=initial)
        context: dict[str, Any] = {"form": form}
        try:
            if form.is_valid() and "save" in request.POST:
                drafted = service.draft(cast(User, request.user), **form.cleaned_data)
                self.message_user(request, f"{drafted} awaits review. It steers nothing until it is activated.")
                return redirect(PAGE, drafted.pk)
            if form.is_valid():
                unsaved = service.proposed(**form.cleaned_data)
                context |= _shown(unsaved, Playbook.objects.filter(name=unsaved.name).first())
        except ValidationError as error:
            form.add_error(None, error)
        return self._page(
            request, "draft", f"Draft a version of {start.name}" if start else "Draft a playbook", context
        )

    def _found(self, request: HttpRequest, object_id: int | str) -> Playbook:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if playbook := self.get_object(request, str(object_id)):
            return cast(Playbook, playbook)
        raise Http404

    def _page(self, request: HttpRequest, name: str, title: str, context: dict[str, Any]) -> HttpResponse:
        frame = self.admin_site.each_context(request) | {"opts": self.opts, "title": title}
        return render(request, f"playbooks/{name}.html", frame | context | {"may_edit": service.may_edit(request.user)})


def _shown(playbook: Playbook, against: Playbook | None) -> dict[str, Any]:
    matched, searched = service.incidents_matched(playbook)
    return {
        "playbook": playbook,
        "html": as_html(playbook.body),
        "pattern": _in_words(playbook.pattern),
        "preconditions": _in_words(playbook.preconditions),
        "against": against,
        "difference": service.difference(against, playbook) if against else [],
        "incidents": matched[:INCIDENTS_SHOWN],
        "matched": len(matched),
        "searched": searched,
    }


def _in_words(terms: dict[str, Any]) -> str:
    def wanted(value: Any) -> str:
        if isinstance(value, dict):
            return wording.listed(f"{bound.replace('_', ' ')} {number}" for bound, number in value.items())
        return wording.listed(value, "or") if isinstance(value, list) else str(value)

    return "; ".join(f"{name} is {wanted(value)}" for name, value in terms.items())
