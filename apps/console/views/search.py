from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from apps.accounts.access import UserRequest, for_readers
from apps.agents.models import Incident
from apps.console.links import hit_url
from apps.console.views.investigations import answer
from apps.domains.search import Found
from apps.domains.search import search as find
from apps.investigations import service

LONGEST_IN_AN_ADDRESS = 200


@for_readers
@require_http_methods(["GET", "HEAD", "POST"])
def search(request: UserRequest) -> HttpResponse:
    """The box posts, so that what is typed is redacted before it is in any address. Only a POST starts anything."""
    is_post = request.method == "POST"
    typed = (request.POST if is_post else request.GET).get("q", "").strip()
    try:
        found = find(typed, request.user) if typed else Found(text="")
    except service.BadQuestion as refusal:
        return render(request, "subjects/search.html", {"refusal": str(refusal)}, status=422)
    if incident := _incident(found.text, request):
        return redirect(incident.path)
    if len(found.hits) == 1 and (url := hit_url(found.hits[0])):
        return redirect(url)
    if is_post and found.is_question and request.user.may_ask:
        return answer(request, found.text)
    if is_post and not found.was_masked and len(found.text) <= LONGEST_IN_AN_ADDRESS:
        return redirect(reverse("search", query={"q": found.text}))
    return render(request, "subjects/search.html", {"found": found})


def _incident(text: str, request: UserRequest) -> Incident | None:
    try:
        return Incident.objects.visible_to(request.user).by_ref(text) if text.upper().startswith("INC-") else None
    except Incident.DoesNotExist:
        return None
