import re

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.utils import timezone

# Narrow on purpose: no credential fits in it, and no two URL parsers can disagree about its host.
ADDRESS = re.compile(r"https?://(?P<host>[a-z0-9.-]+|\[[0-9a-f:]+\])(?P<port>:[0-9]{1,5})?(?:/[\w./~-]*)?", re.A | re.I)


def check_address(url: str) -> None:
    if not (address := ADDRESS.fullmatch(url)):
        raise ValidationError("Give an http:// or https:// address with no user name, password or query.")
    host = address["host"].lower()
    if not {host, host + (address["port"] or "")} & {allowed.lower() for allowed in settings.MCP_OUTSIDE_HOSTS}:
        raise ValidationError(f"{host} is not in MCP_OUTSIDE_HOSTS.")


class ToolCall(models.Model):
    """Who read what. Arguments are stored redacted; results are kept only in a report's ledger."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, db_index=False)
    via = models.CharField(max_length=64)
    tool = models.CharField(max_length=128)
    params = models.JSONField()
    scans_fleet = models.BooleanField()
    row_count = models.PositiveIntegerField(default=0)
    duration_ms = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["user", "at"])]

    def __str__(self) -> str:
        return f"{self.tool} via {self.via}"


class OutsideServer(models.Model):
    """An MCP server of someone else's, some of whose tools the investigator may read with."""

    name = models.CharField(
        max_length=16,
        unique=True,
        validators=[RegexValidator(r"\A[a-z][a-z0-9]*\Z", "Use lower-case letters and digits, a letter first.")],
        help_text="Its tools are called outside_NAME_TOOL in reports.",
    )
    url = models.CharField(
        "URL", max_length=200, validators=[check_address], help_text="Its host must be in MCP_OUTSIDE_HOSTS."
    )
    allowed_tools = models.TextField(
        blank=True, help_text="One name a line. List only tools that read: Tillwatch cannot tell what a tool does."
    )
    is_enabled = models.BooleanField("enabled", default=True)
    offered = models.JSONField(
        default=dict, editable=False, help_text="Its tools as they stood when it was last saved in the admin."
    )

    class Meta:
        verbose_name = "outside MCP server"

    def __str__(self) -> str:
        return self.name

    @property
    def allowed(self) -> list[str]:
        return sorted(set(self.allowed_tools.split()))

    @property
    def token_variable(self) -> str:
        """Fixed by the name, so that no supervisor can have another secret of the environment sent out."""
        return f"MCP_OUTSIDE_TOKEN_{self.name.upper()}"
