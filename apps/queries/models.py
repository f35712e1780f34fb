from typing import Self

from django.conf import settings
from django.db import models
from django.utils import timezone

from apps.accounts.models import User
from apps.core import clock
from apps.queries.query import Query


class SavedQueries(models.QuerySet["SavedQuery"]):
    def visible_to(self, user: User) -> Self:
        """A shared query may name any merchant, so it is shared only with those who see the whole estate."""
        own = models.Q(owner=user)
        return self.filter(own if user.mids is not None else own | models.Q(is_shared=True))


class SavedQuery(models.Model):
    """A query under a name. Whoever opens it gets the answer for their own merchants."""

    name = models.CharField(max_length=100)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    stored = models.JSONField()
    is_shared = models.BooleanField(default=False)
    is_rolling = models.BooleanField(default=False, help_text="Its windows move on by a day each day.")
    saved_at = models.DateTimeField(default=timezone.now)

    objects = SavedQueries.as_manager()

    class Meta:
        ordering = ["name", "pk"]
        verbose_name_plural = "saved queries"
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="one_saved_query_a_name")]

    def __str__(self) -> str:
        return self.name

    def query(self) -> Query:
        """As it is to be run today."""
        query = Query.model_validate(self.stored)
        if not self.is_rolling:
            return query
        passed = clock.today() - clock.local(self.saved_at).date()
        parts = query.model_dump()
        for period in filter(None, (parts["window"], parts["compare"], *(each["window"] for each in parts["related"]))):
            period |= {edge: clock.local(period[edge]) + passed for edge in ("start", "end") if period[edge]}
        return Query.model_validate(parts)
