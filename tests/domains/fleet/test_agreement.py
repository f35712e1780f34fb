"""Sweeps, the investigator, pages, agents and verifiers name the same terminals as offline."""

import random
from datetime import timedelta

from django.core.cache import cache
from django.urls import reverse

from apps.agents.models import Action
from apps.agents.models.outcomes import Label
from apps.agents.outcomes.verifying import Check
from apps.agents.shared_state import known_down
from apps.domains.fleet.sweeps.silence import SILENCE
from apps.domains.fleet.verifiers import verify_command
from apps.domains.overview import estate as estate_overview
from apps.estate import models as tables
from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.fleet import offline, terminals
from apps.sensors.models import Observation
from tests.support.estates import NOW
from tests.support.fleets import Fleet
from tests.support.inquiries import investigate
from tests.support.sweeping import DAY, HOUR, MINUTE, change, swept
from tests.support.users import logged_in


def states(ago):
    """Whether it is offline; its status; how old its heartbeat is; and its log, with how old each row is."""
    return [
        (False, "online", 1, []),
        (False, "online", 5, []),
        (False, "online", 0, [("offline", ago), ("online", ago - 1)]),
        (False, "online", 0, [("offline", ago)]),  # the log missed its return
        (False, "online", 0, [("offline", 3)]),
        (False, "online", 4, [("offline", 3), ("online", 2)]),
        (True, "offline", ago, [("offline", ago)]),
        (True, "offline", ago, [("offline", ago - 2), ("offline", ago - 4)]),
        (True, "offline", ago, []),
        (True, "offline", 1, []),
        (True, "online", 6, []),
        (True, "online", ago, [("offline", ago + 30), ("online", ago + 20)]),
        (True, "online", ago, [("offline", ago - 5)]),
        (True, "online", 2, [("offline", 1)]),  # the log is ahead of its row
    ]


def test_all_agree_on_a_random_estate(any_estate, make_user):
    seed = any_estate.connection_of(tables.Terminal).vendor  # another estate on each
    draw, kinds, rows, logs, dark = random.Random(seed), range(len(states(0))), [], [], set()
    for number, kind in enumerate([*kinds, *draw.choices(kinds, k=16)]):
        is_dark, status, heard, log = states(draw.randrange(10, 600))[kind]
        own = {"serial_number": f"SN{number:05}"}
        rows.append(own | {"status": status, "heart": NOW - heard * MINUTE})
        logs += [own | {"status": logged, "logged_at": NOW - ago * MINUTE} for logged, ago in log]
        dark.update(own.values() if is_dark else ())
    any_estate.add_all(tables.Terminal, rows)
    any_estate.add_all(tables.StatusLog, logs)
    serials, user = {row["serial_number"] for row in rows}, make_user()
    cache.clear()

    swept(SILENCE)
    since = dict(Observation.objects.values_list("subject_ref", "occurred_at"))
    assert since.keys() == known_down(serials) == dark
    drops = offline.drops_between(NOW - DAY, NOW, Cohort()).listed()
    assert {drop.serial_number: drop.at for drop in drops if not drop.back_at} == since

    assert investigate(kind="lookup.fleet").headline.endswith(f"Offline: {len(dark)}.")
    for status, wanted in (("offline", dark), ("online", serials - dark)):
        found = terminals.find_terminals(terminals.TerminalSearch(status=status)).terminals
        assert {row.serial_number: row.status for row in found} == dict.fromkeys(wanted, status)
    joined = tables.StatusLog.objects.values_list("serial_number", offline.status_now("terminal__"))
    assert all((status == "offline") == (serial in dark) for serial, status in joined)

    assert estate_overview.fleet(user).offline == len(dark)
    client = logged_in(user)
    for serial in draw.sample(sorted(serials), 4):
        page = client.get(reverse("terminal", args=[serial]))
        assert (page.context["profile"].terminal.status == "offline") == (serial in dark)

    for serial in serials:
        params = {"serial_number": serial, "command": "reboot"}
        effect = verify_command(Check(Action(params=params, executed_at=NOW - DAY, finished_at=NOW), NOW))
        assert (effect.label != Label.RESOLVED) == (serial in dark)


def test_an_area_whose_heartbeats_stop_is_an_outage_though_it_is_marked_online(estate, make_user):
    fleet, port = Fleet(estate), {"area": "Old Port"}
    for terminal in fleet.where(**port):
        change(estate, tables.Terminal, terminal, heart=NOW - 2 * HOUR - timedelta(seconds=terminal["id"] % 60))
    cache.clear()

    assert len(swept(SILENCE)) == 120
    assert investigate(kind="lookup.fleet", segment=port).headline == "Online in area Old Port: 0 of 120. Offline: 120."
    why = investigate(kind="offline", segment=port)
    assert (why.cause, why.culprit, why.affected.count) == ("offline.network", port, 120)
    assert why.recovery.text == "120 of 120 are still offline."
    assert any("last heartbeat" in limitation for limitation in why.limitations)
    one = investigate(kind="offline", serial_number="SN00000")
    assert (one.cause, one.recovery.text) == ("offline.network", "It is still offline.")
    online = dict(estate_overview.fleet(make_user()).history)
    assert (online[NOW - 130 * MINUTE], online[NOW - 110 * MINUTE]) == (360, 240)
