from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from apps.accounts.models import User
from apps.investigations.report import LedgerEntry, Report, Status

REF_PREFIX = "INV-"


class InvestigationQuerySet(models.QuerySet["Investigation"]):
    def visible_to(self, user: User | None) -> "InvestigationQuerySet":
        """A user limited to some merchants sees only the reports that were made under that very limit."""
        if (key := scope_key(user)) is None:
            return self
        return self.filter(merchant_scope=key, merchant_scope__contains=key)  # MySQL's = ignores case; this does not

    def by_ref(self, ref: str) -> "Investigation":
        number = ref.upper().removeprefix(REF_PREFIX)
        if not (number.isascii() and number.isdigit() and len(number) < 19):
            raise Investigation.DoesNotExist(ref)
        return self.get(pk=number)


def scope_key(user: User | None) -> str | None:
    return None if user is None or user.mids is None else ",".join(sorted(user.mids))


class Asked(models.Model):
    """Work that a worker does under the merchant scope and the clock of the moment when it was asked for."""

    merchant_scope = models.TextField(null=True, help_text="The asker's MIDs at the time, if limited.")  # noqa: DJ001
    as_of = models.DateTimeField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    status = models.CharField(max_length=16, default=Status.RUNNING.value)

    class Meta:
        abstract = True

    @property
    def mids(self) -> frozenset[str] | None:
        return None if self.merchant_scope is None else frozenset(filter(None, self.merchant_scope.split(",")))

    @property
    def is_running(self) -> bool:
        return self.status == Status.RUNNING


class Investigation(Asked):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="investigations")
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="follow_ups")
    question = models.TextField()
    given_scope = models.JSONField(default=dict, help_text="What the asker picked, from which a retry starts again.")
    about = models.CharField(max_length=64, blank=True, db_index=True, help_text="A digest of the scope as asked.")
    provider = models.CharField(max_length=32, blank=True, help_text="Forces a model on, in place of the policy's.")
    model = models.CharField(max_length=128, blank=True)
    is_listed = models.BooleanField(default=True, help_text="An agent's own diagnoses show only with its decisions.")

    cause = models.CharField(max_length=64, blank=True, db_index=True)
    body = models.JSONField(default=dict, help_text="The report so far, without its ledger.")
    revision = models.PositiveIntegerField(default=0, help_text="Rises with each stored step; 0 while queued.")

    objects = InvestigationQuerySet.as_manager()

    class Meta:
        db_table = "agent_investigations"

    @property
    def ref(self) -> str:
        return f"{REF_PREFIX}{self.pk}"

    @property
    def hint_group(self) -> str:
        return f"investigation.{self.pk}"

    def report(self) -> Report:
        report = self.report_without_ledger()
        report.evidence = [LedgerEntry.model_validate(row.entry) for row in self.ledger.order_by("number")]
        return report

    def report_without_ledger(self) -> Report:
        facts = {"ref": self.ref, "question": self.question, "as_of": self.as_of, "status": self.status}
        return Report.model_validate({"scope": self.given_scope} | self.body | facts)


class StoredEvidence(models.Model):
    investigation = models.ForeignKey(Investigation, models.CASCADE, related_name="ledger")
    number = models.PositiveSmallIntegerField()
    entry = models.JSONField()

    class Meta:
        db_table = "agent_evidence"
        constraints = [models.UniqueConstraint(fields=["investigation", "number"], name="one_entry_a_number")]


class Rating(models.Model):
    class Verdict(models.TextChoices):
        USEFUL = "useful"
        PARTLY = "partly"
        WRONG = "wrong"

    investigation = models.ForeignKey(Investigation, models.CASCADE, related_name="ratings")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    verdict = models.CharField(max_length=8, choices=Verdict)
    at = models.DateTimeField(auto_now=True)

    class Meta:
        db_table = "agent_investigation_ratings"
        constraints = [models.UniqueConstraint(fields=["investigation", "user"], name="one_rating_a_user")]


class DisputeFile(Asked):
    KEPT_FOR = timedelta(days=30)

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    name = models.CharField(max_length=200)
    date_order = models.CharField(max_length=3, blank=True)

    error = models.TextField(blank=True)
    row_count = models.PositiveIntegerField()
    rows_done = models.PositiveIntegerField(default=0)
    content = models.BinaryField(help_text="Redacted, compressed CSV: the rows, and once complete their answers too.")
    tally = models.JSONField(default=list, help_text="Each outcome with its count, commonest first.")
    first_rows = models.JSONField(default=list)
    notes = models.JSONField(default=list)

    class Meta:
        db_table = "agent_dispute_files"

    @property
    def ref(self) -> str:
        return f"DIS-{self.pk}"
