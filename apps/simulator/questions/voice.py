"""Fills a wording's blanks, one method a blank. The loose voice abbreviates, but stays unambiguous."""

from datetime import UTC, datetime
from random import Random
from typing import TypeVar

from apps.simulator.faults.incident import Incident
from apps.simulator.script import Fate
from apps.simulator.world.calendar import HOUR, MINUTE
from apps.simulator.world.secrets import CARD_NUMBERS, GROUPED_CARD_NUMBER
from apps.simulator.world.world import World

CONFIG_WORDS = {
    "parameter": ("parameter version", "params", "parameters", "param file"),
    "emv_config": ("EMV configuration", "EMV config", "emv cfg", "EMV settings"),
}
CHECKPOINT_WORDS = {
    "recon": ("reconciliation", "recon"),
    "mis_generated": ("the settlement report", "MIS generation", "the MIS"),
    "mis_approved": ("the MIS approval", "MIS approval", "MIS sign-off"),
}

Fact = TypeVar("Fact")


def _known(fact: Fact | None) -> Fact:
    if fact is None:
        raise ValueError("A wording has a blank that its incident cannot fill.")
    return fact


class Voice:
    def __init__(self, world: World, incident: Incident, random: Random, is_loose: bool) -> None:
        self.world, self.calendar, self.incident = world, world.calendar, incident
        self.random, self.is_loose = random, is_loose

    def __getitem__(self, blank: str) -> str:
        return str(getattr(self, blank)())

    def _say(self, plain: str, *loose: str) -> str:
        return self.random.choice(loose) if self.is_loose else plain

    def _number(self, digits: str) -> str:
        """A spreadsheet drops leading zeros."""
        return self._say(digits, digits, digits.lstrip("0") if digits.isdigit() else digits.lower())

    # Subjects

    def area(self) -> str:
        return self.incident.area

    def serial(self) -> str:
        return _known(self.incident.terminal).serial

    def terminal(self) -> str:
        serial, tid = self._number(self.serial()), self._number(_known(self.incident.terminal).tid)
        return self._say(
            f"terminal {serial}", f"SN {serial}", f"S/N: {serial}", f"device {serial}", f"TID {tid}", self.serial()
        )

    def merchant_name(self) -> str:
        return _known(self.incident.merchant).name

    def merchant(self) -> str:
        mid = self._number(_known(self.incident.merchant).mid)
        return self._say(f"merchant {mid}", f"MID {mid}", f"mid#{mid}", self.merchant_name(), self.merchant_name())

    def config(self) -> str:
        return self._say(*CONFIG_WORDS[_known(self.incident.campaign).config_type])

    def template(self) -> str:
        campaign = _known(self.incident.campaign)
        return self._say(f"template {campaign.id}", f"template #{campaign.id}", f"{campaign.name} v{campaign.version}")

    def package(self) -> str:
        release = _known(self.incident.release)
        return self._say(
            f"{self.world.app_name} {release.version}",
            f"v{release.version}",
            f"pkg {release.id}",
            f"app {release.version}",
        )

    def checkpoint(self) -> str:
        return self._say(*CHECKPOINT_WORDS[self.incident.checkpoint])

    def rule(self) -> str:
        rule = _known(self.incident.rule)
        return self._say(
            f'the risk rule "{rule.name}"', f"rule {rule.id}", f"risk rule #{rule.id}", f"the {rule.name} rule"
        )

    # Payments

    def rrn(self) -> str:
        rrn = self._number(_known(self.incident.payment).rrn)
        return self._say(f"RRN {rrn}", f"rrn {rrn}", f"RRN:{rrn}", f"ref no {rrn}")

    def card_number(self) -> str:
        return self.random.choice((CARD_NUMBERS[0], GROUPED_CARD_NUMBER))

    def tid(self) -> str:
        return f"TID {self._number(_known(self.incident.payment).terminal.tid)}"

    def invoice(self) -> str:
        number = self._number(_known(self.incident.payment).invoice)
        return f"{self._say('invoice', 'invoice', 'inv')} {number} on {self.tid()} {self.on_day()}"

    def payment(self) -> str:
        """By any key that the payment really has."""
        payment = _known(self.incident.payment)
        keys = [f"the payment with {self.rrn()}" if not self.is_loose else self.rrn(), self.invoice()]
        if not payment.is_qr:
            keys.append(f"STAN {self._number(payment.stan)} on {self.tid()} {self.on_day()}")
        if payment.fate not in (Fate.DECLINED, Fate.STUCK):
            keys.append(
                f"{self._say('approval code', 'auth', 'auth code')} {self._number(payment.auth)} on {self.tid()}"
            )
        if payment.core_id:
            keys.append(f"{self._say('core transaction', 'core txn', 'core id')} {payment.core_id}")
        return self.random.choice(keys)

    # Dates and times

    def _day(self) -> int:
        incident = self.incident
        if incident.day is not None:
            return incident.day
        return self.calendar.day_of(incident.payment.at if incident.payment else _known(incident.span).start)

    def _date(self, day: int) -> str:
        date = self.calendar.date_of(day)
        suffix = "th" if 10 < date.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(date.day % 10, "th")
        loose = [
            f"{date.day} {date:%b}",
            f"{date:%b} {date.day}",
            f"{date.day}{suffix} {date:%B}",
            f"{date:%a} {date.day} {date:%b}",
            str(date),
        ]
        if date.day > 12:
            loose.append(f"{date:%d/%m/%Y}")
        return self._say(f"{date.day} {date:%B %Y}", *loose)

    def day(self) -> str:
        return self._date(self._day())

    def slashed_day(self) -> str:
        return f"{self.calendar.date_of(self._day()):%d/%m/%Y}"

    def settlement_date(self) -> str:
        return self._date(self._day() - 1)

    def on_day(self) -> str:
        ago, dated = self.calendar.today - self._day(), f"on {self.day()}"
        relative = {0: "today", 1: "yesterday"}.get(ago, f"{ago} days ago" if ago < 12 else dated)
        weekday = f"on {self.calendar.date_of(self._day()):%A}" if 1 < ago < 7 else relative
        return self._say(dated, dated, relative, weekday)

    def run_day(self) -> str:
        ago, dated = self.calendar.today - self._day(), f"on the morning of {self.day()}"
        return {0: "this morning", 1: "yesterday morning"}.get(ago, dated)

    def _clock(self, moment: int, twelve_hour: bool) -> str:
        local = self.calendar.local(moment)
        if not twelve_hour:
            return f"{local:%H:%M}"
        return f"{local.hour % 12 or 12}{f':{local:%M}' if local.minute else ''}{'am' if local.hour < 12 else 'pm'}"

    def _floor(self, moment: int, minutes: int) -> int:
        local = self.calendar.local(moment)
        return moment - local.minute % minutes * MINUTE - local.second

    def _range(self, start: int, end: int) -> str:
        twelve_hour = self.is_loose and self.random.random() < 0.5
        first, last = self._clock(start, twelve_hour), self._clock(end, twelve_hour)
        between = f"{self.on_day()} between {first} and {last}"
        loose = [between, f"{self.on_day()} {first}-{last}", f"from {first} to {last} {self.on_day()}"]
        utc_start, utc_end = datetime.fromtimestamp(start, UTC), datetime.fromtimestamp(end, UTC)
        if utc_start.date() == utc_end.date():
            loose.append(f"on {utc_start:%Y-%m-%d} {utc_start:%H:%M}–{utc_end:%H:%M} UTC")
        return self._say(between, *loose)

    def around(self) -> str:
        moment = self._floor(_known(self.incident.span).start + 7 * MINUTE, 15)
        clock = self._clock(moment, twelve_hour=self.is_loose and self.random.random() < 0.6)
        return self._say(f"around {clock}", f"around {clock}", f"at about {clock}", f"~{clock}")

    def when(self) -> str:
        """Takes in the start of an outage."""
        start = self._floor(_known(self.incident.span).start - 10 * MINUTE, 30)
        window = self._range(start, start + 2 * HOUR)
        return self._say(window, window, window, f"{self.on_day()} {self.around()}")

    def during(self) -> str:
        """Takes in the whole of a storm."""
        span = _known(self.incident.span)
        window = self._range(self._floor(span.start, 60), self._floor(span.end, 60) + HOUR)
        return self._say(window, window, window, self.on_day())
