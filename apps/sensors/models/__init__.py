from apps.sensors.models.broker import Listener, ShareGroup
from apps.sensors.models.cursors import Cursor, StandingCondition
from apps.sensors.models.observations import Observation, ObservationQuerySet
from apps.sensors.models.presence import Presence
from apps.sensors.models.refusals import RefusalCount

__all__ = [
    "Cursor",
    "Listener",
    "Observation",
    "ObservationQuerySet",
    "Presence",
    "RefusalCount",
    "ShareGroup",
    "StandingCondition",
]
