from django.db import models


class Presence(models.Model):
    """A terminal that has been heard over MQTT. No time has an index, since every heartbeat would rewrite it."""

    serial_number = models.CharField(max_length=32, primary_key=True)
    last_seen = models.DateTimeField()
    seen_before = models.DateTimeField(null=True, help_text="The heartbeat before that, which shows its pace.")
    clock_offset_s = models.BigIntegerField(
        null=True, help_text="How far its clock was ahead, when we could last tell."
    )
    skewed_since = models.DateTimeField(null=True, help_text="Its clock has been wrong in every heartbeat since.")

    class Meta:
        db_table = "sensor_presence"
