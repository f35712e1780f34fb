from django.db import models


class Presence(models.Model):
    """A terminal that has been heard over MQTT."""

    serial_number = models.CharField(max_length=32, primary_key=True)
    last_seen = models.DateTimeField()

    class Meta:
        db_table = "sensor_presence"
