"""Causes that a terminal's own readings show."""

from datetime import datetime, timedelta
from statistics import median

from apps.core import wording
from apps.domains.fleet.causes.orientation import offline
from apps.domains.fleet.causes.outage import Outage, confidence_if
from apps.domains.shared.suggestions import call_field_ops
from apps.estate.facts.fleet.readings import FRESH, LOW, MARGINAL, WEAK, Sample, discharge, is_flat_by, level
from apps.estate.facts.fleet.terminals import StatusItems
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.topics import Refuted, Supported, Untested, Verdict
from apps.tools.lookups import get_status_items

HISTORY = timedelta(hours=24)
DROPS_EXAMINED = timedelta(days=2)


def _samples(inquiry: Inquiry, outage: Outage, key: str) -> tuple[list[Sample], Evidence[StatusItems]]:
    """Oldest first."""
    near = [at for at in outage.drop_times if abs(at - outage.drop_times[0]) <= DROPS_EXAMINED]
    start, end = min(near) - HISTORY, max(near) + timedelta(minutes=1)
    items = inquiry.read(get_status_items, start=start, end=end, item_key=key, **outage.cohort)
    levels = ((row.reported_at, level(key, row.item_value)) for row in items.data.readings)
    return sorted(Sample(at, value) for at, value in levels if value is not None), items


def _before(samples: list[Sample], drop: datetime, reach: timedelta) -> list[Sample]:
    return [sample for sample in samples if drop - reach <= sample.at <= drop]


def _not_its_own_fault(outage: Outage, fault: str) -> Refuted | None:
    if outage.together:
        return Refuted(
            outage.together.model_copy(update={"text": f"They dropped together, which {fault} cannot cause."})
        )
    return outage.gives_way(fault)


@offline.cause("offline.battery", "The terminal's battery ran out", rank=60)
def battery(inquiry: Inquiry, outage: Outage) -> Verdict:
    if refuted := _not_its_own_fault(outage, "one terminal's battery"):
        return refuted
    samples, items = _samples(inquiry, outage, "battery_pct")
    for drop in outage.drop_times:
        run = discharge(_before(samples, drop, HISTORY))
        if run and drop - run[-1].at <= FRESH and is_flat_by(run, drop):
            first, last = run[0], run[-1]
            fell = f"fell from {first.value:g}% at {wording.hour(first.at)} to" if len(run) > 1 else "stood at"
            text = f"Its battery {fell} {last.value:g}% at {wording.hour(last.at)}, "
            text += f"and it dropped at {wording.hour(drop)}."
            inquiry.mark(last.at, cite(f"The battery reads {last.value:g}%", items))
            return Supported(
                headline="The terminal's battery ran out.",
                claims=[cite(text, items)],
                confidence=confidence_if(len(run) > 1 and last.value <= LOW, True),
                weight=1,
                would_confirm=["Ask the merchant whether it was off its charger."],
                actions=[
                    call_field_ops(
                        "If it recurs, have its battery and dock checked.",
                        "It went offline when its battery ran flat.",
                        outage.cohort.get("serial_number"),
                    )
                ],
            )
    if not (recent := _before(samples, outage.drop_times[0], FRESH)):
        return Untested("It sent no battery reading shortly before it dropped.", "Ask the merchant if it had run flat.")
    last = recent[-1]
    steady = ", and was not running down" if last.value <= LOW else ""
    return Refuted(cite(f"Its battery read {last.value:g}% at {wording.hour(last.at)}{steady}.", items))


@offline.cause("offline.weak_signal", "The terminal's signal was too weak", rank=70)
def weak_signal(inquiry: Inquiry, outage: Outage) -> Verdict:
    if refuted := _not_its_own_fault(outage, "one terminal's signal"):
        return refuted
    samples, items = _samples(inquiry, outage, "signal_dbm")
    # The last few readings, since a signal that fades just before a drop counts as much as one that is always poor.
    levels = {
        drop: median(sample.value for sample in recent[-3:])
        for drop in outage.drop_times
        if (recent := _before(samples, drop, FRESH))
    }
    if not levels:
        return Untested("It sent no signal reading shortly before it dropped.", "Read its signal where it stands.")
    drop = min(levels, key=levels.__getitem__)
    text = f"Its signal was about {levels[drop]:g} dBm before it dropped at {wording.hour(drop)}"
    weak_drops = sum(level <= MARGINAL for level in levels.values())
    if levels[drop] > (MARGINAL if weak_drops > 2 else WEAK):
        return Refuted(cite(f"{text}, which is enough to hold a connection.", items))
    again = f" It was as weak before {weak_drops - 1} more of its drops." if weak_drops > 1 else ""
    return Supported(
        headline="The terminal's signal was too weak to hold a connection.",
        claims=[cite(f"{text}, too weak to hold a connection.{again}", items)],
        confidence=confidence_if(levels[drop] <= WEAK and len(_before(samples, drop, FRESH)) > 1, True),
        would_confirm=["Move the terminal, or try another carrier's SIM, and see whether the drops stop."],
        actions=[
            call_field_ops(
                "Ask field operations to check the signal on site.",
                "It drops while its signal is weak.",
                outage.cohort.get("serial_number"),
            )
        ],
    )
