from collections.abc import Iterable
from typing import Any, Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, RegexValidator
from django.db import models
from django.utils import timezone

from apps.accounts.models import User
from apps.core import wording
from apps.core.auditing import audit
from apps.playbooks import terms
from apps.playbooks.catalogue import catalogue

LONGEST_BODY = 20_000
CONTENT = ("title", "domain", "pattern", "preconditions", "recommended_tools", "forbidden_tools", "body")
STANDING = ("status", "active_name", "reviewed_by", "reviewed_at", "successes", "samples")


class Immutable(Exception):
    def __init__(self) -> None:
        super().__init__("A playbook's version is never edited. Draft a new one.")


class PlaybookRows(models.QuerySet["Playbook"]):
    def visible_to(self, user: User) -> Self:
        return self.all() if user.may_read and user.mids is None else self.none()

    def active(self) -> Self:
        return self.filter(status=Playbook.Status.ACTIVE)

    def awaiting_review(self) -> Self:
        return self.filter(status=Playbook.Status.DRAFT)


class Playbook(models.Model):
    """One version. Its content never changes; only its standing does."""

    class Domain(models.TextChoices):
        FLEET = "fleet"
        CONFIG = "config"
        ROLLOUT = "rollout"
        SETTLEMENT = "settlement"
        RISK = "risk"
        INFRA = "infra"

    class Status(models.TextChoices):
        DRAFT = "draft", "Awaiting review"
        ACTIVE = "active"
        RETIRED = "retired"
        DISMISSED = "dismissed"

    class Source(models.TextChoices):
        STARTER = "starter"
        PERSON = "person"
        LEARNING = "learning"

    name = models.CharField(
        max_length=64,
        validators=[RegexValidator(r"\A[a-z0-9]+(-[a-z0-9]+)*\Z", "Use small letters, digits and dashes.")],
        help_text="Its versions share this, as in config-pushes.",
    )
    version = models.PositiveIntegerField()
    title = models.CharField(max_length=120)
    domain = models.CharField(max_length=16, choices=Domain)
    pattern = models.JSONField(
        "fingerprint pattern",
        default=dict,
        blank=True,
        help_text=f'As in {{"failure_mode": "push.*"}}, by {wording.listed(terms.PATTERN_PARTS, "or")}.',
    )
    preconditions = models.JSONField(
        default=dict,
        blank=True,
        help_text='As in {"cause": "push.*", "terminals": {"at_most": 25}},'
        f" by {wording.listed(terms.NAMED_FACTS + terms.COUNTED_FACTS, 'or')}.",
    )
    recommended_tools = models.JSONField(default=list, blank=True)
    forbidden_tools = models.JSONField(default=list, blank=True)
    body = models.TextField("Markdown", validators=[MaxLengthValidator(LONGEST_BODY)])

    source = models.CharField(max_length=16, choices=Source)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    status = models.CharField(max_length=16, choices=Status, default=Status.DRAFT, db_index=True)
    active_name = models.CharField(
        max_length=64, null=True, blank=True, unique=True, help_text="Held by the one active version."
    )
    reviewed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    reviewed_at = models.DateTimeField(null=True, blank=True)
    successes = models.PositiveIntegerField(default=0)
    samples = models.PositiveIntegerField(default=0)

    objects = PlaybookRows.as_manager()

    class Meta:
        db_table = "agent_playbooks"
        ordering = ["name", "-version"]
        default_permissions = ["view", "add"]
        constraints = [models.UniqueConstraint(fields=["name", "version"], name="one_playbook_a_version")]

    def __str__(self) -> str:
        return f"{self.name} v{self.version}"

    def save(self, *, update_fields: Iterable[str] | None = None, **options: Any) -> None:
        if not self._state.adding and not set(update_fields or CONTENT) <= set(STANDING):
            raise Immutable
        super().save(update_fields=update_fields, **options)

    @property
    def success_rate(self) -> float | None:
        return self.successes / self.samples if self.samples else None

    def content(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CONTENT}

    def clean(self) -> None:
        """Field validators are skipped for an empty value of the wrong shape, so the checks stand here."""
        checks = {
            "pattern": terms.validate_pattern,
            "preconditions": terms.validate_preconditions,
            "recommended_tools": self._validate_tools,
            "forbidden_tools": self._validate_tools,
        }
        errors = {}
        for name, check in checks.items():
            try:
                check(getattr(self, name))
            except ValidationError as error:
                errors[name] = error
        if errors:
            raise ValidationError(errors)
        if both := sorted(set(self.recommended_tools) & set(self.forbidden_tools)):
            raise ValidationError({"forbidden_tools": f"{wording.listed(both)} cannot be recommended as well."})

    def _validate_tools(self, names: Any) -> None:
        terms.validate_tools(names)
        if self.domain in self.Domain.values:
            own = sorted(catalogue().tools_of(self.domain))
            if others := [name for name in names if name not in own]:
                raise ValidationError(f"The {self.domain} agent has no {others[0]}. It has {wording.listed(own)}.")


audit(Playbook, omit=["active_name", "successes", "samples"])
