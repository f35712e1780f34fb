from apps.policy.models import Switch


def is_local_only() -> bool:
    """Read afresh each time, so that throwing the switch also stops work that is under way."""
    return Switch.objects.filter(name=Switch.Name.LOCAL_ONLY, is_on=True).exists()
