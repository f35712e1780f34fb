from collections import Counter
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.agents.learning import nightly
from apps.agents.learning.calibrating import band_of, curve
from apps.agents.learning.trials import Trial
from apps.agents.models import Lesson, Review
from apps.domains.config import learning as pushes
from apps.domains.fleet.learning import silence_key
from apps.estate import models as tables
from apps.playbooks import service
from apps.playbooks.models import Playbook
from apps.policy import demotions, learned
from apps.policy.calibration import calibrated
from apps.policy.models import Policy
from tests.support.estates import NOW
from tests.support.outcomes import later

TRIAL = Trial(1, "A2", "trigger_config_push", "T1", {}, "key", 1, NOW, 0.75, 0.75, "", frozenset(), True)


def trials(stated, worked, failed=0, **fields):
    return [replace(TRIAL, stated=stated, succeeded=n < worked, **fields) for n in range(worked + failed)]


def fitted(seen, rejections=()):
    return dict(curve(seen, 0.7, 0.85, Counter(map(band_of, rejections))))


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), st.integers(0, 30)), max_size=6))
def test_a_curve_never_falls_and_t1_results_free_no_t2_action(groups):
    points = sorted(fitted([trial for group in groups for trial in trials(*group)]).items())
    assert all(0 <= low <= high <= 1 for (_, low), (_, high) in pairwise(points))
    assert all(share < 0.85 for stated, share in points if stated < 0.85)


def test_few_samples_move_the_curve_less_than_many():
    assert fitted(trials(0.95, 1, 1))[0.95] > 0.85 > 0.55 > fitted(trials(0.95, 100, 100))[0.95] > 0.5
    assert fitted(trials(0.95, 100))[0.4] == 0.4


def test_a_floor_is_crossed_only_on_proof_that_counts_rejections():
    assert fitted(trials(0.65, 9, 1))[0.65] < 0.7
    assert fitted(trials(0.65, 60, 2))[0.65] >= 0.7
    assert fitted(trials(0.65, 60, 2), rejections=[0.65] * 30)[0.65] < 0.7


def test_poor_results_demote_once_and_a_lift_holds(shop, make_user):
    shop.verified([True] * 3 + [False] * 6)
    nightly.learn()
    assert not Lesson.objects.filter(kind="demotion")
    shop.verified([False], start=200)
    with later(300):
        nightly.learn()
        made = Lesson.objects.count()
        nightly.learn()
        assert Lesson.objects.count() == made
        assert calibrated("A2", 0.95) == pytest.approx(0.625)
        assert "3 of 10" in Review.objects.get().reason
        demotions.lift_demotion(make_user("sam", "supervisor"), demotions.standing_demotions().get())
        nightly.learn()
    assert not demotions.standing_demotions()
    assert Policy.of("A2").mode == "auto"


def test_it_runs_once_a_night_unless_switched_off(shop, monkeypatch):
    runs = []
    monkeypatch.setattr(nightly, "learn", lambda: runs.append(1))
    for hours, is_on, expected in [(0, 0, 0), (1, 1, 1), (2, 1, 1), (25, 1, 2)]:
        learned.set_value("learning_is_on", "", is_on)
        with later(60 * hours):
            nightly.learn_tonight()
        assert len(runs) == expected


def test_novel_successes_draft_one_playbook_and_its_use_is_counted(shop, make_user):
    for place in range(3):
        assert not Playbook.objects.awaiting_review().filter(source="learning")
        shop.incident = shop.new_incident()
        shop.verified([True], start=100 * place, hypothesis="push.by_chance")
        nightly.learn()
    nightly.learn()
    draft = Playbook.objects.awaiting_review().filter(source="learning").get()
    assert (draft.recommended_tools, draft.preconditions) == (["trigger_config_push"], {"cause": "push.by_chance"})
    service.activate(make_user("sam", "supervisor"), draft)
    shop.verified([True, False], start=400, hypothesis="push.by_chance", playbooks=[{"id": draft.pk}])
    nightly.learn()
    draft.refresh_from_db()
    assert (draft.successes, draft.samples) == (1, 2)
    assert not Playbook.objects.awaiting_review().filter(source="learning")


@pytest.mark.parametrize(
    ("fates", "retries", "cooldown"),
    [([True], 3, 5), ([False], 1, 10), ([False, False, True], 4, 20)],
    ids=["first try works", "nothing works", "only a late third try works"],
)
def test_retries_and_cooldown_follow_the_results(shop, fates, retries, cooldown):
    seen = []
    for number in range(30):
        shop.log(number, "sent")
        params = {"serial_number": shop.serials[number], "template_id": shop.template_id}
        if len(fates) == 3 and number % 3:
            fates = [number % 3 == 1, number % 3 == 2, True]
        for minutes, worked in zip((12, 24, 54), fates, strict=False):
            shop.log(number, "sent", at=minutes)
            seen.append(replace(TRIAL, params=params, at=NOW + timedelta(minutes=minutes), succeeded=worked))
    pushes.learn_pushes(seen)
    assert [learned.value_of(name, "key") for name in ("push_retries", "push_cooldown_minutes")] == [retries, cooldown]


def test_silence_is_learned_without_habits_and_a_pin_holds(shop, make_user):
    def silent(number, hours_ago, minutes):
        start = NOW - timedelta(hours=hours_ago)
        for status, at in (("offline", start), ("online", start + timedelta(minutes=minutes))):
            shop.estate.add(tables.StatusLog, serial_number=shop.serials[number], status=status, logged_at=at)

    for number in range(40):
        silent(number, 5, 22)
        for day in range(1, 6):
            silent(number, 24 * day + 10, 180)
    key = silence_key({"model": "M1", "connectivity": "wifi"})
    nightly.learn()
    assert learned.value_of("silence_minutes", key) == 25
    learned.override_value(make_user("sam", "supervisor"), "silence_minutes", key, 90)
    nightly.learn()
    assert learned.value_of("silence_minutes", key) == 90
    assert "M1 on wifi went from 60 to 25" in Lesson.objects.get().text
