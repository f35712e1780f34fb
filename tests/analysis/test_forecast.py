from datetime import timedelta

import numpy as np
import pytest

from apps.analysis.forecast import forecast
from tests.support.gauges import FAILING, HARMLESS, STEP, has_false_alarm, warning_given


@pytest.mark.parametrize("shape", HARMLESS)
def test_a_harmless_shape_raises_nothing(shape):
    assert not any(has_false_alarm(shape, seed) for seed in range(3))


@pytest.mark.parametrize("shape", FAILING)
def test_a_failing_shape_is_caught_in_time(shape):
    assert all(warning_given(shape, seed) >= timedelta(minutes=15) for seed in range(3))


def test_the_time_left_is_until_the_teeth_touch_the_limit():
    places = np.arange(1920)
    floor = 30 + np.maximum(places - 1720, 0) / 10  # 2 an hour, and 50 by now
    found = forecast(floor + 20 * (places % 5) / 4, STEP, 100)
    assert found.rising_for <= 200 * STEP
    assert found.rise_per_hour == pytest.approx(2, rel=0.05)
    assert found.time_left / timedelta(hours=1) == pytest.approx(15, rel=0.05)


@pytest.mark.parametrize("values", [[], [np.nan] * 50, [0.5], [*np.linspace(0.1, 0.9, 200), *[np.nan] * 5]])
def test_an_empty_or_stale_series_has_no_forecast(values):
    assert forecast(values, STEP, 1) is None
