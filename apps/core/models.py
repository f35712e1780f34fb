from django.db import models


class Job(models.Model):
    """Work that is owed. The row goes when the work is done or given up; django-q's queue only points at it."""

    kind = models.CharField(max_length=64)
    subject_id = models.BigIntegerField()
    attempts = models.PositiveSmallIntegerField(default=0, help_text="Also the fence: only the latest may write.")
    most_attempts = models.PositiveSmallIntegerField()
    holder = models.CharField(max_length=300, blank=True, help_text="host:pid, or nothing while the job waits.")
    waiting_since = models.DateTimeField()
    due_at = models.DateTimeField(db_index=True, help_text="When the lease ends, or the queue is told again.")


class Pulse(models.Model):
    """When a kind of process last showed that it works."""

    name = models.CharField(max_length=64, primary_key=True)
    at = models.DateTimeField()


class KeyPrint(models.Model):
    """What shows whether a host has the same secret as the others, without giving the secret away."""

    name = models.CharField(max_length=32, primary_key=True)
    digest = models.CharField(max_length=64)


class Routine(models.Model):
    """How a periodic task last fared. `held_until` is by the wall clock, and the other times by the business clock."""

    name = models.CharField(max_length=200, primary_key=True)
    runs = models.BigIntegerField(default=0, help_text="Also the fence: only the latest run may write.")
    held_until = models.DateTimeField(null=True, help_text="When the lease ends, or nothing between runs.")
    started_at = models.DateTimeField(null=True)
    succeeded_at = models.DateTimeField(null=True)
    failure = models.CharField(max_length=100, blank=True, help_text="The class of error that ended the last run.")


class Submission(models.Model):
    """A form that the admin has acted on lately, so that a second click does nothing."""

    digest = models.CharField(max_length=64, primary_key=True)
    at = models.DateTimeField(db_index=True)
    led_to = models.TextField(blank=True, help_text="Where it sent the browser, or nothing while it is at work.")
