from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.console.monitoring import health


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """503 only if this web process is of no use, since a degraded portal is still where people learn why.

    With `?strict`, for a monitor, anything amiss is a 503.
    """
    checks = health.check_everything()
    if checks[health.DATABASE] != health.OK:
        return JsonResponse({"status": health.DOWN, "checks": checks}, status=503)
    if set(checks.values()) <= {health.OK, health.OFF}:
        return JsonResponse({"status": health.OK, "checks": checks})
    return JsonResponse({"status": "degraded", "checks": checks}, status=503 if "strict" in request.GET else 200)


@require_safe
@never_cache
@for_readers
def metrics(request: UserRequest) -> HttpResponse:
    if request.user.mids is not None:
        raise PermissionDenied("The metrics cover every merchant, and your account is limited to some.")
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    from apps.console.monitoring.metrics import PortalCollector

    return HttpResponse(generate_latest(PortalCollector()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
