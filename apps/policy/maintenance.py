"""Maintenance windows hold back notices and unattended actions for what they cover."""

from datetime import datetime

from django.db.models import Q

from apps.accounts.models import User
from apps.policy.models import MaintenanceWindow
from apps.policy.supervision import supervised_by


def windows_at(moment: datetime) -> list[MaintenanceWindow]:
    """The open ones, in one query. Ask each `covers(attributes, agent)` and `open_until(moment)`."""
    unfinished = Q(ends_at__gt=moment) | ~Q(repeat=MaintenanceWindow.Repeat.NEVER)
    begun = MaintenanceWindow.objects.filter(unfinished, enabled=True, starts_at__lte=moment).order_by("pk")
    return [window for window in begun if window.open_until(moment)]


def save_window(user: User, window: MaintenanceWindow) -> MaintenanceWindow:
    """Raises ValidationError."""
    with supervised_by(user):
        window.full_clean()
        window.save()
    return window
