from django.db import models


class ShareGroup(models.Model):
    """One row. Its name is random, so that another portal on the same broker never takes a share of our messages."""

    name = models.CharField(max_length=32)

    class Meta:
        db_table = "sensor_share_group"


class Listener(models.Model):
    """One MQTT session, and how the sensor that holds it last fared."""

    client_id = models.CharField(max_length=128, primary_key=True)
    connected_until = models.DateTimeField(help_text="A lease, by the wall clock, renewed whenever the broker answers.")
    caught_up_at = models.DateTimeField(help_text="What reached the broker before this has been stored.")
    listening_since = models.DateTimeField(null=True, help_text="The start of its latest unbroken run of heartbeats.")
    listening_until = models.DateTimeField(null=True, help_text="How far that run has got.")

    class Meta:
        db_table = "sensor_listeners"
