import pytest

from apps.analysis.usual import Excess, Share, excess, high_usual_share, rules_out_a_rise, usual_share

USUAL = Share(60, 3000)


def test_bad_groups_are_left_out_of_the_usual_even_when_they_are_most():
    sound, bad = [Share(2, 100), Share(21, 1000), Share(0, 30)], [Share(failed, 1000) for failed in range(80, 400, 60)]
    assert usual_share([*bad, *sound]) == Share(23, 1130)


def test_tiny_groups_set_no_standard():
    assert usual_share([Share(0, 5)]) is None


def test_the_high_usual_is_the_upper_quartile():
    assert high_usual_share(Share(failed, 100) for failed in (0, 5, 10, 15, 90)) == Share(15, 100)


@pytest.mark.parametrize(
    ("seen", "level"),
    [
        (Share(0, 0), Excess.NONE),
        (Share(1, 10), Excess.NONE),
        (Share(3000, 100_000), Excess.NONE),
        (Share(40, 1000), Excess.DOUBTFUL),
        (Share(60, 1000), Excess.MARKED),
        (Share(100, 1000), Excess.CLEAR),
    ],
)
def test_a_rise_must_be_both_unlikely_and_large(seen, level):
    assert excess(seen, USUAL) is level


def test_few_cannot_rule_out_a_rise():
    assert [rules_out_a_rise(seen, USUAL) for seen in (Share(1, 40), Share(10, 400))] == [False, True]


def test_with_no_history_nothing_is_clear():
    assert [excess(Share(failed, 100), None) for failed in (0, 10, 100)] == [
        Excess.NONE,
        Excess.DOUBTFUL,
        Excess.MARKED,
    ]
