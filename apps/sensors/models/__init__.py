from apps.sensors.models.observations import Observation, ObservationQuerySet

__all__ = ["Observation", "ObservationQuerySet"]
