"""Switches are read afresh each time, so that throwing one also stops work that is under way."""

from django.utils import timezone

from apps.accounts.models import User
from apps.policy.locking import hold_the_gate
from apps.policy.models import Switch
from apps.policy.supervision import supervised_by


def thrown() -> set[str]:
    return set(Switch.objects.filter(is_on=True).values_list("name", flat=True))


def is_local_only() -> bool:
    return Switch.Name.LOCAL_ONLY in thrown()


def set_switch(user: User, name: str, is_on: bool) -> Switch:
    """`name` is `local_only`, `kill_all`, or one like `kill_A2`. Raises ValidationError."""
    with supervised_by(user):
        Switch(name=name).clean_fields()
        hold_the_gate()  # once this returns, no admission is still going by the old position
        switch = Switch.objects.filter(name=name).first() or Switch(name=name)
        if switch.is_on != is_on:
            switch.is_on, switch.changed_by, switch.changed_at = is_on, user.username, timezone.now()
            switch.save()
    return switch
