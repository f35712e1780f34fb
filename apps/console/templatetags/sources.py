from django import template

from apps.accounts.models import User
from apps.domains.sources.sweeps import COST, announced_faults

register = template.Library()

MOST_SHOWN = 2
FOR_A_MERCHANT = "Some of the data behind these pages is out of date or cannot be relied on just now."


@register.simple_tag
def source_notice(user: object) -> str:
    if not (isinstance(user, User) and user.may_read and (faults := announced_faults())):
        return ""
    if user.mids is not None:
        return FOR_A_MERCHANT
    more = [f"{len(faults) - MOST_SHOWN} more checks fail; estate_check lists them."] * (len(faults) > MOST_SHOWN + 1)
    return " ".join([*faults[: MOST_SHOWN if more else None], *more, COST])
