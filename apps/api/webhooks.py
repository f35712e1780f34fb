import logging

from django.core.exceptions import PermissionDenied
from django.db import Error
from django.http import JsonResponse
from ninja import Field, Router, Schema

from apps.accounts.access import UserRequest
from apps.accounts.roles import Role
from apps.api.auth import Token
from apps.api.errors import Failure, failure
from apps.sensors.alerts.intake import take_alerts
from apps.sensors.alerts.payloads import LARGEST_BODY, BadBody, TooLarge

log = logging.getLogger(__name__)
router = Router(tags=["observations"])

SENDING_ROLES = frozenset({Role.INTEGRATION, Role.SUPERVISOR})
# The body is read by hand, since a schema would refuse a whole batch for one odd alert.
BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {"type": "object", "required": ["alerts"], "properties": {"alerts": {"type": "array"}}},
            "example": {"alerts": [{"labels": {"alertname": "TargetDown"}, "startsAt": "2026-12-15T08:00:00Z"}]},
        }
    },
}


class Taken(Schema):
    accepted: int = Field(description="Alerts that are now stored, repeats included.")
    set_aside: dict[str, int] = Field(description="Alerts that could not be used, by reason.")


@router.post(
    "/alertmanager",
    auth=Token(),
    response={200: Taken} | dict.fromkeys((400, 401, 403, 413, 422, 503), Failure),
    openapi_extra={"requestBody": BODY},
)
def receive_alerts(request: UserRequest) -> Taken | JsonResponse:
    """Takes Alertmanager's and Grafana's alerts, and answers once they are stored. A repeat adds nothing."""
    if not request.user.roles & SENDING_ROLES or request.user.mids is not None:
        raise PermissionDenied("Sending alerts takes the integration or supervisor role, and no merchant scope.")
    try:
        receipt = take_alerts(request.read(LARGEST_BODY + 1))
    except BadBody as bad:
        return failure(413 if isinstance(bad, TooLarge) else 400, str(bad))
    except Error as error:
        return cannot_store(error)
    if receipt.set_aside and not receipt.accepted:
        return failure(422, f"No alert could be used ({', '.join(receipt.set_aside)}).")
    return Taken(accepted=receipt.accepted, set_aside=receipt.set_aside)


def cannot_store(error: Error) -> JsonResponse:
    """Alertmanager tries again after a 5xx, and after nothing else."""
    log.error("Alerts could not be stored (%s).", type(error).__name__)
    return failure(503, "The alerts could not be stored. Send them again.")
