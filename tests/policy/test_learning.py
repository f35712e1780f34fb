import pytest
from django.core.exceptions import ValidationError

from apps.policy.calibration import calibrated, store_curve
from apps.policy.learned import override_value, set_value, value_of, values_of

pytestmark = pytest.mark.usefixtures("patience")


def test_a_value_is_bounded_and_the_most_particular_one_wins():
    assert (value_of("patience", "a"), value_of("patience", "a", 10), value_of("patience", "a", 0)) == (30, 10, 5)
    assert (set_value("patience", "", 1), set_value("patience", "a", float("inf"))) == (5, 120)
    assert (value_of("patience", "a"), value_of("patience", "b", 10)) == (120, 5)
    assert values_of("patience") == {"": 5, "a": 120}
    with pytest.raises(ValueError, match="a number"):
        set_value("patience", "a", float("nan"))


def test_learning_leaves_a_pinned_value_alone(supervisor):
    override_value(supervisor, "patience", "a", 45)
    assert set_value("patience", "a", 10) == 45
    override_value(supervisor, "patience", "a", 45, pinned=False)
    assert set_value("patience", "a", 10) == 10


def test_a_pin_for_every_fingerprint_outranks_what_was_learned_for_one(supervisor):
    override_value(supervisor, "patience", "", 45)
    override_value(supervisor, "patience", "b", 60)
    assert (set_value("patience", "a", 10), value_of("patience", "b")) == (45, 60)
    assert values_of("patience") == {"": 45, "b": 60}


@pytest.mark.parametrize(("name", "value"), [("patience", 121), ("patience", float("nan")), ("haste", 10)])
def test_a_supervisor_keeps_to_the_bounds_too(supervisor, name, value):
    with pytest.raises(ValidationError):
        override_value(supervisor, name, "a", value)


def test_calibration_is_the_identity_until_learned_and_then_claims_no_more_than_was_seen():
    assert calibrated("A2", 0.9) == 0.9
    store_curve("A2", [(0.9, 0.7), (0.5, 0.4)], samples=80)
    stated = [0, 0.25, 0.5, 0.7, 0.9, 1, 7]
    assert [calibrated("A2", each) for each in stated] == pytest.approx([0, 0.2, 0.4, 0.55, 0.7, 0.7, 7])
    assert calibrated("A1", 0.9) == 0.9


@pytest.mark.parametrize("points", [[(0.5, 0.6), (0.9, 0.5)], [(0.5, 0.1), (0.5, 0.2)], [(0.5, float("nan"))]])
def test_an_unsound_curve_is_refused(points):
    with pytest.raises(ValueError, match="calibration curve"):
        store_curve("A2", points, samples=80)
