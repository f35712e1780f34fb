"""Storms of declines, and QR payments that stick. Each has a day to itself."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from apps.simulator.faults.incident import NOTHING_UNUSUAL, UNDETERMINED, Incident
from apps.simulator.faults.stage import Fault, Stage
from apps.simulator.script import Payment, Span, Storm

LEAST_VICTIMS = 14  # fewer could be chance, and then no question is asked


def _when(stage: Stage, hours: float) -> Span:
    day, start = stage.day("storms"), stage.random.uniform(9, 20 - hours)
    return Span(stage.calendar.at(day, start), stage.calendar.at(day, start + hours))


def _storm(
    stage: Stage,
    incident: Incident,
    hours: float,
    reaches: Callable[[Payment], bool],
    least_rate: float,
    *refusals: str,
) -> Incident:
    storm = Storm(_when(stage, hours), reaches, least_rate * stage.random.uniform(1, 1.6), refusals)
    stage.script.storms.append(storm)
    return replace(incident, span=storm.span, is_fair=lambda: storm.victims >= LEAST_VICTIMS)


def _is_card(payment: Payment) -> bool:
    return not payment.is_qr


def host_failure(stage: Stage) -> Iterator[Incident]:
    code = stage.random.choice(("91", "96", "68"))
    incident = Incident("payments/host", "payments.cards", ("payments.host_failure",), {"response_code": code})
    yield _storm(stage, incident, stage.random.uniform(2, 3), _is_card, 0.35, code)


def issuer(stage: Stage) -> Iterator[Incident]:
    card_bin, code = stage.random.choice(stage.world.bins[:3]), stage.random.choice(("05", "91", "57"))
    incident = Incident("payments/issuer", "payments.cards", ("payments.issuer",), {"bin": card_bin})
    yield _storm(
        stage, incident, stage.random.uniform(4, 6), lambda sale: _is_card(sale) and sale.bin == card_bin, 0.55, code
    )


def in_segment(stage: Stage, keys: tuple[str, ...]) -> Iterator[Incident]:
    key, terminals = stage.random.choice(keys), stage.world.terminals
    segment, members = stage.segment((key,), terminals, len(terminals) // 8, lambda terminal: terminal.busyness)
    reached, code = set(members), stage.random.choice(("96", "30", "68"))
    incident = Incident(f"payments/{key}", "payments.cards", ("payments.segment",), segment)
    incident = _storm(
        stage, incident, stage.random.uniform(5, 7), lambda sale: _is_card(sale) and sale.terminal in reached, 0.5, code
    )
    yield incident
    if key == "area":
        yield replace(incident, form="payments.area", area=segment["area"])


def at_merchant(stage: Stage) -> Iterator[Incident]:
    merchant = max(stage.world.merchants, key=lambda shop: sum(terminal.busyness for terminal in shop.terminals))
    incident = Incident("payments/merchant", "payments.cards", ("payments.segment",), {"merchant_id": merchant.mid})
    incident = _storm(
        stage, incident, 10, lambda sale: _is_card(sale) and sale.terminal.merchant is merchant, 0.75, "03"
    )
    yield incident
    yield replace(incident, form="payments.merchant", merchant=merchant)


def qr_wallet(stage: Stage) -> Iterator[Incident]:
    incident = Incident("payments/qr_wallet", "payments.qr", ("payments.qr_wallet",))
    yield _storm(stage, incident, stage.random.uniform(3, 5), lambda sale: sale.is_qr, 0.5)


def qr_rule(stage: Stage) -> Iterator[Incident]:
    rule = stage.random.choice(stage.world.qr_rules)
    incident = Incident("payments/qr_rule", "payments.qr", ("payments.qr_rule",), {"decline_rule": rule})
    yield _storm(stage, incident, stage.random.uniform(3, 5), lambda sale: sale.is_qr, 0.5, rule)


def unexplained(stage: Stage) -> Iterator[Incident]:
    """Cardholders' own declines rise alike on every card and terminal."""
    incident = Incident("payments/unexplained", "payments.cards", (UNDETERMINED,))
    yield _storm(stage, incident, stage.random.uniform(4, 6), _is_card, 0.2, "51", "51", "05", "61")


def usual_day(stage: Stage) -> Iterator[Incident]:
    span = _when(stage, 4)
    for form in ("payments.cards", "payments.qr"):
        yield Incident("payments/false_premise", form, (NOTHING_UNUSUAL,), span=span)


FAULTS: tuple[Fault, ...] = (
    host_failure,
    issuer,
    qr_wallet,
    qr_rule,
    usual_day,
    partial(in_segment, keys=("area",)),
    partial(in_segment, keys=("model", "carrier", "firmware_band")),
    at_merchant,
    unexplained,
)
