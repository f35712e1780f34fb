from datetime import timedelta

import pytest
from django.utils import timezone

from apps.core import clock
from tests.support.estates import LONG_AGO, NOW

ESTATE = "sqlite:////simulated"


@pytest.fixture
def file(settings, tmp_path):
    settings.CLOCK_FILE, settings.TMS_DATABASE_URL = str(tmp_path / "clock.json"), ESTATE
    return tmp_path / "clock.json"


def test_a_simulation_sets_the_pace_but_a_stopped_clock_stays_stopped(file, monkeypatch):
    wall = timezone.now().replace(microsecond=0)
    monkeypatch.setattr(timezone, "now", lambda: wall)
    clock.set_pace(file, ESTATE, NOW, 60)
    wall += timedelta(seconds=2)
    assert clock.now() == NOW + timedelta(minutes=2)
    with clock.stopped_at(LONG_AGO):
        assert clock.now() == LONG_AGO


def test_a_clock_file_moves_no_other_estates_clock(file):
    assert timezone.now() <= clock.now() <= timezone.now()
    clock.set_pace(file, "sqlite:////another", NOW, 0)
    assert timezone.now() <= clock.now() <= timezone.now()
