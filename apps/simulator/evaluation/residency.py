"""An evaluation has a portal of its own, but the configured portal's "local only" switch still binds it."""

from collections.abc import Mapping

from django.db import DatabaseError, connection

from apps.llm.messages import Provider
from apps.policy.models import Switch
from apps.policy.switches import is_local_only
from apps.simulator.isolation import run_command

THROW_THE_SWITCH = (
    "from apps.policy.models import Switch;"
    "Switch.objects.update_or_create(name=Switch.Name.LOCAL_ONLY, defaults={'is_on': True})"
)


class ProviderRefused(Exception):
    pass


def check_provider(provider: str) -> bool:
    """Returns whether "local only" is on. A switch that cannot be read is not taken to be off."""
    try:
        is_on = Switch._meta.db_table in connection.introspection.table_names() and is_local_only()
    except DatabaseError:
        raise ProviderRefused('The portal\'s "local only" switch cannot be read; check DATABASE_URL.') from None
    if is_on and provider != Provider.OLLAMA:
        raise ProviderRefused(f'"Local only" is switched on in this portal, so nothing may be sent to {provider}.')
    return is_on


def carry_local_only(provider: str, environment: Mapping[str, str]) -> None:
    """Ollama may itself be remote, which the child's own guard finds out once its switch is on."""
    if check_provider(provider):
        run_command(environment, "migrate", "--noinput")
        run_command(environment, "shell", "--no-imports", "--command", THROW_THE_SWITCH)
