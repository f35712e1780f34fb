"""How each form of question is put: first in plain words, then as operators type. See voice.py for the blanks."""

from typing import NamedTuple


class Wordings(NamedTuple):
    plain: tuple[str, ...]
    loose: tuple[str, ...]


WORDINGS = {
    "offline.area": Wordings(
        ("Why did terminals in {area} go offline {when}?", "What took {area}'s terminals down {when}?"),
        (
            "{area} outage {when}, root cause?",
            "RCA needed: {area}, terminals unreachable {when}",
            "half of {area} fell off the map {when}. network or us?",
            "why did {area} lose connectivity {when}",
            "loads of devices dropped off in {area} {when}. what happened",
            "we lost heartbeats across {area} {when} - was it something we pushed?",
            "Getting calls that POS machines in {area} went dark {when}. Any idea why?",
        ),
    ),
    "offline.terminal": Wordings(
        ("Why did {terminal} go offline {on_day}?", "What made {terminal} stop reporting {when}?"),
        (
            "{terminal} dropped {when}, why",
            "{terminal} showed as disconnected {on_day}, any explanation?",
            "shop says {terminal} was dead {when}",
            "{terminal} went silent {on_day}. cause?",
            "no heartbeat from {terminal} {when} - what's the story",
            "why was {terminal} down {when}? is it only this terminal?",
        ),
    ),
    "offline.merchant": Wordings(
        ("Why did the terminals of {merchant} go offline {when}?",),
        ("{merchant} says all their machines were down {when}. why?", "outage at {merchant} {when}, what caused it"),
    ),
    "offline.closing": Wordings(
        ("Why did the terminals of {merchant} go offline {on_day} {around}?",),
        ("{merchant} lost all devices {on_day} {around}, is something wrong?",),
    ),
    "offline.now": Wordings(
        ("Why are the terminals of {merchant} offline?",),
        (
            "{merchant} is down right now, whats going on",
            "{merchant} on the phone, none of their devices are connecting",
        ),
    ),
    "offline.terminal_now": Wordings(
        ("Why is {terminal} offline?",),
        ("{terminal} has been dark for days, why", "{terminal} is still not connecting. cause?"),
    ),
    "offline.fleet": Wordings(
        ("Why did so many terminals go offline {when}?",),
        ("big dip in online count {when}. cause?", "what was behind the disconnects {when}"),
    ),
    "push.terminal": Wordings(
        (
            "Why does {terminal} not have the current {config}?",
            "Why is the new {config} not taking effect on {terminal}?",
        ),
        (
            "{terminal} still on old {config}, why",
            "{config} drift on {terminal}, what's up",
            "why hasn't {terminal} picked up the latest {config}",
            "{config} won't go through to {terminal}",
            "cant get the new {config} onto {terminal}. whats blocking it?",
            "{terminal} is behind on {config} - reason?",
        ),
    ),
    "push.template": Wordings(
        ("Why are pushes of {template} not succeeding?",),
        ("{template} isnt landing on devices, why", "what's wrong with the push of {template}?"),
    ),
    "rollout": Wordings(
        ("Why is the rollout of {package} failing?", "What is behind the failed upgrades to {package}?"),
        (
            "OTA {package} keeps failing, why",
            "should we pull {package}? installs look bad",
            "whats going wrong with the {package} deployment",
            "{package} upgrade errors - bad build or something else?",
            "seeing failures on the {package} update. who's affected and why",
        ),
    ),
    "rollout.terminal": Wordings(
        ("Why did {terminal} fail to upgrade to {package}?",),
        ("{terminal} never got {package}, why", "OTA of {package} errored on {terminal} - just this one?"),
    ),
    "sla": Wordings(
        ("Why was {checkpoint} late on the morning of {day}?", "What delayed settlement on the morning of {day}?"),
        (
            "{checkpoint} missed its SLA {run_day}, why",
            "what held up {checkpoint} {run_day}?",
            "finance wants to know why {checkpoint} blew its deadline {run_day}",
            "{checkpoint} overran {run_day} - which step?",
            "settlement ran late {run_day}. root cause pls",
            "why was {checkpoint} late for settlement date {settlement_date}",
        ),
    ),
    "risk": Wordings(
        ("Why did {rule} raise so many hits {on_day}?",),
        (
            "{rule} went crazy {on_day}, fraud or misconfig?",
            "spike in holds from {rule} {on_day} - why",
            "why so many risk alerts on {rule} {on_day}",
        ),
    ),
    "payments.cards": Wordings(
        ("Why were so many card payments declined {during}?",),
        (
            "decline rate shot up {during}, why",
            "why did so many auths get rejected {during}",
            "card txns failing {during} - us or the bank?",
            "approval rate dipped {during}. cause?",
        ),
    ),
    "payments.area": Wordings(
        ("Why were card payments failing in {area} {during}?",), ("lots of declines in {area} {during}, why",)
    ),
    "payments.merchant": Wordings(
        ("Why were card payments declined at {merchant} {on_day}?",),
        ("{merchant} says every card was getting declined {on_day}. why?",),
    ),
    "payments.qr": Wordings(
        ("Why were QR payments failing {during}?",),
        ("QR not going through {during}, what happened", "customers couldnt pay by QR {during} - why"),
    ),
    "txn": Wordings(
        ("What became of {payment}?", "Was the merchant paid for {payment}?"),
        (
            "merchant says not paid: {payment}",
            "trace {payment} pls",
            "dispute on {payment}, cardholder gave {card_number}. where did it stop?",
            "funds not received for {payment}",
            "where's the money for {payment}??",
            "{payment} - settled or not?",
        ),
    ),
    "txn.rrn": Wordings(
        ("What became of the payment with {rrn}?",), ("{rrn} not on statement, check pls", "trace {rrn}")
    ),
    "txn.rrn_and_tid": Wordings(("What became of {rrn} on {tid}?",), ("{tid} {rrn} not paid out, why",)),
    "txn.invoice": Wordings(("What became of {invoice}?",), ("did {invoice} go through in the end?",)),
    "lookup.changes": Wordings(("What changed in {area} {on_day}?",), ("any changes go out to {area} {on_day}?",)),
    "lookup.kyc": Wordings(
        ("What is the KYC status of {merchant}?",), ("kyc for {merchant}?", "has {merchant} passed KYC")
    ),
    "lookup.amount_due": Wordings(
        ("What should {merchant} have been paid for {day}?",), ("net settlement due to {merchant} for {day}?",)
    ),
    "scope.vague": Wordings(
        ("Could you look into the problem we had?", "Is it broken?"), ("its happening again", "help pls", "asdf qwer")
    ),
    "scope.unknown_serial": Wordings(
        ("Why did terminal {serial} go offline {on_day}?",), ("SN {serial} down {on_day}, why",)
    ),
    "scope.two_dates": Wordings(
        ("Why did terminals in {area} go offline on {slashed_day}?",), ("{area} outage {slashed_day}, cause?",)
    ),
    "scope.two_merchants": Wordings(
        ("Why did the terminals of {merchant_name} go offline {on_day}?",), ("{merchant_name} was down {on_day}, why",)
    ),
}

# What a loose question comes wrapped in, when it is pasted from a chat or a ticket.
WRAPPINGS = ("{}", "{}", "{}", "{}", "hi team, {}", "URGENT: {}", "{} thx", "Fwd from helpdesk: {}", "  {}  ")
