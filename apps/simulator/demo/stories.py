"""The estate that the demo shows: a calm one, with an outage, a bad rollout and some unpaid money."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from functools import partial

from django.conf import settings

from apps.core import clock
from apps.simulator.faults import offline, payments, sla, txn
from apps.simulator.faults.incident import Incident
from apps.simulator.faults.stage import Stage
from apps.simulator.generator import write_script
from apps.simulator.live.estate import LiveEstate
from apps.simulator.live.faults.catalogue import USUAL_MIX
from apps.simulator.live.parts import Parts
from apps.simulator.live.run import OldRules
from apps.simulator.live.truth import Fault
from apps.simulator.questions.cases import ask_about
from apps.simulator.script import Fate, Payment, Script
from apps.simulator.traffic.sales import some_amount
from apps.simulator.world.calendar import HOUR, MINUTE
from apps.simulator.world.world import Blueprint

TERMINALS, DAYS, PAYMENTS_PER_TERMINAL_DAY = 480, 21, 9
OPENS_AT = time(10, 30)  # the shops are trading, and the morning's settlement is done
ROLLOUT_BEGAN, TEMPLATE_WENT_OUT = timedelta(minutes=75), timedelta(minutes=30)  # before the opening
CALM_FOR = timedelta(hours=8)  # then faults come by themselves
MISTYPED_PORT = 7434
# As an owner who promotes A2 and A3 would have it.
OLD_RULES = OldRules(repush=False, rollout_watcher=False)


def latest_opening(now: datetime) -> datetime:
    today = clock.local(now).date()
    return next(at for day in (today, today - timedelta(days=1)) if (at := clock.at(day, OPENS_AT)) <= now)


def write_history(seed: int, opening: datetime) -> tuple[Script, list[Incident]]:
    blueprint = Blueprint(
        str(seed), TERMINALS, DAYS, settings.TIME_ZONE, opening - ROLLOUT_BEGAN, PAYMENTS_PER_TERMINAL_DAY, is_tidy=True
    )
    return write_script(blueprint, HISTORY)


def plan_stories(estate: LiveEstate, opening: datetime) -> None:
    run = estate.parts.run
    estate.inject("bad_rollout", strength=0.8)
    run.at((opening - TEMPLATE_WENT_OUT).timestamp(), _mistype_a_port, estate.parts)
    run.at((opening + CALM_FOR).timestamp(), estate.draw_faults, USUAL_MIX)


def example_questions(script: Script, incidents: list[Incident]) -> list[str]:
    """One about each thing that went wrong in the history."""
    cases = ask_about(script.world, (incident for incident in incidents if incident.is_fair()))
    faults = [case for case in cases if case.phrasing == "plain" and any("." in cause for cause in case.causes)]
    return list({case.kind: case.question for case in reversed(faults)}.values())[::-1]


def _mistype_a_port(parts: Parts) -> None:
    """Its author puts it right soon after it is quarantined, or else by the evening."""
    run, luck = parts.run, parts.run.luck("mistyped port")
    model, fleet = max(parts.devices.by_model.items(), key=lambda pair: len(pair[1]))
    right = {"gateway_port": parts.templates.newest[model, "parameter"].content["gateway_port"]}
    template = parts.pushes.publish_change(model, "parameter", {"gateway_port": MISTYPED_PORT})
    template.fault = fault = Fault("template_outage", run.now)
    template.knocks_out = {device.terminal for device in luck.sample(fleet, round(len(fleet) * 0.9))}

    def author_looks() -> None:
        if fault.ended_at is None and (template.is_quarantined or run.now > fault.at + 8 * HOUR):
            parts.pushes.publish_change(model, "parameter", right)
        elif fault.ended_at is None:
            run.after(10 * MINUTE, author_looks)

    author_looks()


def _unpaid(stage: Stage, fate: Fate, cause: str, days_ago: int) -> Iterator[Incident]:
    """A whole day's takings of one merchant."""
    terminal = stage.merchant(lambda shop: 3 <= len(shop.terminals) <= 8 and not shop.hours).terminals[0]
    at = stage.calendar.at(stage.calendar.today - days_ago, 10)
    payment = Payment(terminal, at, some_amount(stage.random), fate=fate, is_scripted=True)
    stage.script.payments.append(payment)
    yield Incident(f"txn/{cause}", "txn", (f"txn.{cause}",), {"hop": "payout"}, payment=payment)


# All but the unpaid money is over, and is there to be asked about.
HISTORY = (
    partial(_unpaid, fate=Fate.PAYOUT_FAILS, cause="payout_failed", days_ago=3),
    partial(txn.with_fate, variety="not_in_mis", fate=Fate.NOT_IN_MIS, cause="not_in_mis", hop="mis"),
    partial(offline.network, keys=("carrier",)),
    offline.site,
    partial(sla.dump_late, knock_on=True),
    payments.issuer,
    payments.host_failure,
    payments.qr_rule,
)
