from apps.domains.fleet.sweeps import silence
from apps.domains.fleet.sweeps.clocks import CLOCKS
from apps.domains.fleet.sweeps.flapping import FLAPPING
from apps.domains.fleet.sweeps.silence import SILENCE
from apps.estate import models as tables
from tests.support.estates import NOW
from tests.support.sweeping import DAY, HOUR, MINUTE, change, latest, swept


def terminal(estate, serial="A", status="online", heart=NOW):
    return estate.add(tables.Terminal, serial_number=serial, status=status, heart=heart)


def log(estate, status, at, serial="A"):
    estate.add(tables.StatusLog, serial_number=serial, status=status, logged_at=at)


def closes(estate, serial, days_ago, hours=9):
    for days in days_ago:
        log(estate, "offline", NOW - days * DAY + days % 3 * MINUTE, serial)
        log(estate, "online", NOW - days * DAY + hours * HOUR, serial)


def test_the_first_look_reports_what_is_dark_and_no_history(any_estate):
    terminal(any_estate, "A", "offline", NOW - 61 * MINUTE)
    terminal(any_estate, "B")
    terminal(any_estate, "never installed", "offline", None)
    for status, minutes in (("offline", 200), ("online", 100), ("offline", 60), ("offline", 30)):
        log(any_estate, status, NOW - minutes * MINUTE)
    closes(any_estate, "B", [1])
    assert swept(SILENCE) == ["+terminal.offline A"]
    assert (latest().occurred_at, latest().data["habitual"]) == (NOW - HOUR, False)
    assert swept(SILENCE, NOW + MINUTE) == []


def test_heartbeats_that_stop_are_one_drop_though_the_log_follows(estate):
    row = terminal(estate)
    assert swept(SILENCE, NOW + 4 * MINUTE) == []
    assert swept(SILENCE, NOW + 6 * MINUTE) == ["+terminal.offline A"]
    assert latest().occurred_at == NOW
    log(estate, "offline", NOW + 10 * MINUTE)
    change(estate, tables.Terminal, row, status="offline")
    assert swept(SILENCE, NOW + 11 * MINUTE) == []
    log(estate, "online", NOW + 20 * MINUTE)
    change(estate, tables.Terminal, row, status="online", heart=NOW + 22 * MINUTE)
    assert swept(SILENCE, NOW + 22 * MINUTE) == ["-terminal.offline A"]
    assert latest().occurred_at == NOW + 20 * MINUTE


def test_the_log_is_believed_ahead_of_the_terminals_row(estate):
    terminal(estate, heart=NOW - MINUTE)
    log(estate, "offline", NOW)
    assert swept(SILENCE) == ["+terminal.offline A"]
    assert swept(SILENCE, NOW + 20 * MINUTE) == []


def test_a_return_and_a_drop_between_two_looks_are_both_told(estate):
    row = terminal(estate, "A", "offline", NOW - HOUR)
    log(estate, "offline", NOW - HOUR)
    swept(SILENCE)
    log(estate, "online", NOW + MINUTE)
    log(estate, "offline", NOW + 4 * MINUTE)
    change(estate, tables.Terminal, row, heart=NOW + 3 * MINUTE)
    assert swept(SILENCE, NOW + 5 * MINUTE) == ["-terminal.offline A", "+terminal.offline A"]
    assert latest(clears=True).occurred_at == NOW + MINUTE


def test_a_terminal_that_leaves_the_tms_is_cleared(estate):
    terminal(estate, "A", "offline")
    swept(SILENCE)
    estate.execute(tables.Terminal, "DELETE FROM tms_terminals")
    assert swept(SILENCE, NOW + MINUTE) == ["-terminal.offline A"]


def test_a_shop_that_stays_dark_past_its_opening_is_habitual_no_more(any_estate, monkeypatch):
    monkeypatch.setattr(silence, "OPENINGS_A_LOOK", 1)
    for serial in "AB":
        terminal(any_estate, serial, "offline")
        closes(any_estate, serial, range(1, 8))
        log(any_estate, "offline", NOW, serial)
    assert len(swept(SILENCE)) == 2
    assert latest().data["habitual"] is True
    assert swept(SILENCE, NOW + MINUTE) == swept(SILENCE, NOW + 9 * HOUR + 40 * MINUTE) == []
    assert swept(SILENCE, NOW + 9 * HOUR + 46 * MINUTE) == ["+terminal.offline A", "+terminal.offline B"]
    assert (latest().data["habitual"], latest().occurred_at) == (False, NOW + 9 * HOUR + 45 * MINUTE)
    assert swept(SILENCE, NOW + 12 * HOUR) == []


def test_a_weekly_day_off_is_allowed_for(estate):
    terminal(estate, "A", "offline")
    closes(estate, "A", range(1, 6))
    closes(estate, "A", (7, 14, 21), hours=33)
    log(estate, "offline", NOW)
    swept(SILENCE)
    assert swept(SILENCE, NOW + 33 * HOUR) == []
    assert swept(SILENCE, NOW + 34 * HOUR) == ["+terminal.offline A"]


def test_flapping_counts_real_drops_and_clears_when_they_stop(any_estate):
    for serial in "AB":
        terminal(any_estate, serial)
    for minutes in (10, 20, 30, 40):
        log(any_estate, "offline", NOW - minutes * MINUTE)
        log(any_estate, "online", NOW - (minutes - 2) * MINUTE)
        log(any_estate, "offline", NOW - minutes * MINUTE, "B")
    assert swept(FLAPPING) == ["+terminal.flapping A"]
    assert latest().data["drops"] == 4
    assert swept(FLAPPING, NOW + 95 * MINUTE) == []
    assert swept(FLAPPING, NOW + 105 * MINUTE) == ["-terminal.flapping A"]


def test_a_clock_is_judged_by_its_latest_readable_reading(any_estate):
    terminal(any_estate)

    def reads(text, minutes, **row):
        reading = {"item_key": "clock_offset_s", "item_value": text, "reported_at": NOW + minutes * MINUTE}
        any_estate.add(tables.StatusItem, serial_number="A", **reading, **row)

    reads("3", -30, id=50)
    assert swept(CLOCKS) == []
    reads("-900", -20, id=7)  # committed late, with an old id and an old time
    assert swept(CLOCKS, NOW + 15 * MINUTE) == ["+terminal.clock_skew A"]
    assert (latest().data, latest().occurred_at) == ({"offset_s": -900}, NOW - 20 * MINUTE)
    reads("n/a", 16, id=51)
    assert swept(CLOCKS, NOW + 20 * MINUTE) == []
    reads("1", 21, id=52)
    assert swept(CLOCKS, NOW + 25 * MINUTE) == ["-terminal.clock_skew A"]
