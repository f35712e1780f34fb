from apps.sensors.models.observations import Observation, ObservationQuerySet
from apps.sensors.models.refusals import RefusalCount

__all__ = ["Observation", "ObservationQuerySet", "RefusalCount"]
