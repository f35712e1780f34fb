from datetime import date, datetime

import pytest
from django.core.exceptions import ValidationError

from apps.estate.facts.cohorts import ATTRIBUTES
from apps.policy.maintenance import save_window, windows_at
from apps.policy.models import MaintenanceWindow
from apps.policy.models.windows import SEGMENT_ATTRIBUTES


def utc(text):
    return datetime.fromisoformat(f"2026-{text}Z")


def window(start="01-05 23:00", end="01-06 03:00", **fields):
    return MaintenanceWindow(name="Works", starts_at=utc(start), ends_at=utc(end), **fields)


# London's clocks go forward at 01:00 UTC on 29 March 2026, and back at 01:00 UTC on 25 October.
@pytest.mark.parametrize(
    ("fields", "opens", "closes"),
    [
        ({}, "01-05 23:00", "01-06 03:00"),
        ({"repeat": "daily"}, "02-10 23:00", "02-11 03:00"),
        ({"repeat": "daily"}, "03-28 23:00", "03-29 02:00"),
        ({"repeat": "daily"}, "07-01 22:00", "07-02 02:00"),
        ({"repeat": "daily"}, "10-24 22:00", "10-25 03:00"),
        ({"repeat": "daily", "start": "01-05 01:15", "end": "01-05 01:45"}, "10-25 00:15", "10-25 01:45"),
        ({"repeat": "daily", "start": "01-05 01:15", "end": "01-05 01:45"}, "03-29 00:15", "03-29 01:45"),
        ({"repeat": "weekly"}, "07-06 22:00", "07-07 02:00"),
        ({"repeat": "daily", "last_day": date(2026, 1, 9)}, "01-09 23:00", "01-10 03:00"),
    ],
)
def test_a_window_keeps_business_time(settings, supervisor, fields, opens, closes):
    settings.TIME_ZONE = "Europe/London"
    saved, opens, closes = save_window(supervisor, window(**fields)), utc(opens), utc(closes)
    tick = datetime.resolution
    assert [bool(windows_at(at)) for at in (opens - tick, opens, closes - tick, closes)] == [False, True, True, False]
    assert saved.open_until(opens) == closes


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"repeat": "weekly"},
        {"repeat": "daily", "last_day": date(2026, 1, 7)},
        {"repeat": "daily", "enabled": False},
    ],
)
def test_a_window_is_shut_on_other_days(supervisor, fields):
    save_window(supervisor, window(**fields))
    assert windows_at(utc("01-10 00:00")) == windows_at(utc("01-05 00:00")) == []


@pytest.mark.parametrize(
    ("fields", "wrong"),
    [
        ({"end": "01-05 23:00"}, "ends_at"),
        ({"end": "01-06 23:00", "repeat": "daily"}, "ends_at"),
        ({"last_day": date(2026, 2, 1)}, "last_day"),
        ({"last_day": date(2026, 1, 1), "repeat": "daily"}, "last_day"),
        ({"value": "SN1"}, "value"),
        ({"reach": "terminal"}, "value"),
        ({"reach": "agent", "value": "A9"}, "value"),
        ({"reach": "segment", "value": "Quay"}, "attribute"),
    ],
)
def test_a_window_that_makes_no_sense_is_refused(supervisor, fields, wrong):
    with pytest.raises(ValidationError) as refusal:
        save_window(supervisor, window(**fields))
    assert list(refusal.value.message_dict) == [wrong]


def test_a_segment_is_named_as_the_tools_name_it():
    assert {*SEGMENT_ATTRIBUTES, "merchant_id"} == set(ATTRIBUTES)
