from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from apps.core.models import Pulse


@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    """For a load balancer: can this web process reach the portal's database?"""
    try:
        Pulse.objects.exists()
    except Error:
        return JsonResponse({"status": "the portal's database cannot be reached"}, status=503)
    return JsonResponse({"status": "ok"})
