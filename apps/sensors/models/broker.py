from django.db import models


class Listener(models.Model):
    """One MQTT session, and how the sensor that holds it last fared."""

    client_id = models.CharField(max_length=128, primary_key=True)
    connected_until = models.DateTimeField(help_text="A lease, by the wall clock, that a subscribed sensor renews.")

    class Meta:
        db_table = "sensor_listeners"
