"""Merchants' trading names."""

import unicodedata
from collections.abc import Collection
from contextlib import suppress

from apps.estate import identity
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.models import AcquirerMerchant, MerchantMetadata

# The later wins: the switch's name is often cut short.
NAMED_IN = ((AcquirerMerchant, "mid", "name"), (MerchantMetadata, "merchant_refrence_number", "user__name"))


def names_of(mids: Collection[str]) -> dict[str, str]:
    """A source that cannot be read costs only its names."""
    names: dict[str, str] = {}
    for model, mid, name in NAMED_IN:
        with suppress(SourceUnavailable), explaining_failures():
            names |= {key: one for key, one in identity.having(model.objects.values_list(mid, name), mid, mids) if one}
    return names


def plain_name(name: str) -> str:
    """As it is typed in a hurry: with no accents and no capitals."""
    return "".join(one for one in unicodedata.normalize("NFKD", name) if not unicodedata.combining(one)).casefold()


def named_like(typed: str) -> dict[str, str]:
    """By MID, those whose name has each word, whatever its accents. No database folds them all, so all are read."""
    words = plain_name(typed).split()
    return {
        key: one
        for model, mid, name in NAMED_IN
        for key, one in model.objects.order_by("id").values_list(mid, name)
        if key and one and all(word in plain_name(one) for word in words)
    }
