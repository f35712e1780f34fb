"""How large an incident is, in terminals, merchants and money.

A finding on a terminal, or with a MID, counts itself. One that stands for more says so in its data, under `terminals`,
`merchants`, and `amount` with `currency`.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from apps.agents.models.incidents import Incident
from apps.core import wording
from apps.sensors.conditions import SubjectType

SIZES = ("terminals", "merchants", "amount")
MONEY_A_TERMINAL = 1000  # in ranking, so much at stake counts as one terminal down


class Part(NamedTuple):
    """What one finding adds."""

    serial_number: str
    mid: str
    is_open: bool
    data: Mapping[str, Any] = {}


def measure(incident: Incident, on_terminals: Sequence[Part]) -> dict[str, object]:
    """The incident's fields of size. Findings on terminals are many, so the caller passes those that it has read."""
    others = incident.findings.exclude(subject_type__in=(SubjectType.TERMINAL, SubjectType.ALERT))
    rows = others.values_list("mid", "cleared_at", "data")
    parts = [*on_terminals, *(Part("", mid, not cleared_at, data) for mid, cleared_at, data in rows)]
    lasting = [part for part in parts if part.is_open]
    is_sized = _terminals(parts) or _merchants(parts) or _money(parts)
    at_stake = float(sum(map(abs, _money(lasting).values())))
    return {
        "terminals": _terminals(parts),
        "terminals_still": _terminals(lasting),
        "merchants": _merchants(lasting or parts),
        "money": {currency: str(amount) for currency, amount in _money(lasting or parts).items()},
        "reach": max(_terminals(lasting), _merchants(lasting), at_stake / MONEY_A_TERMINAL) if is_sized else None,
    }


def in_words(incident: Incident) -> str:
    """As in "278 of 300 terminals still, 41 merchants". Empty for one that has no size."""
    parts = [f"{currency} {wording.money(Decimal(amount))}".strip() for currency, amount in incident.money.items()]
    if incident.terminals:
        terminals, still = wording.count(incident.terminals, "terminal"), incident.terminals_still
        if incident.is_active and still < incident.terminals:
            terminals = f"{still:,} of {terminals} still" if still else f"{terminals}, now recovered"
        parts.append(terminals)
    if incident.merchants:
        parts.append(wording.count(incident.merchants, "merchant"))
    return ", ".join(parts)


def _terminals(parts: Sequence[Part]) -> int:
    return len({part.serial_number for part in parts} - {""}) + _stated(parts, "terminals")


def _merchants(parts: Sequence[Part]) -> int:
    """Counts that findings state may overlap, so this is the fewest that there can be."""
    stated = (count for part in parts if isinstance(count := part.data.get("merchants"), int))
    return max([len({part.mid for part in parts} - {""}), *stated])


def _stated(parts: Sequence[Part], name: str) -> int:
    return sum(count for part in parts if isinstance(count := part.data.get(name), int))


def _money(parts: Sequence[Part]) -> dict[str, Decimal]:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for part in parts:
        with suppress(InvalidOperation):
            if "amount" in part.data and (amount := Decimal(str(part.data["amount"]))).is_finite():
                totals[str(part.data.get("currency") or "")] += amount
    return dict(sorted(totals.items()))
