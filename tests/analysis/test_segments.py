import random

import pytest

from apps.analysis.segments import Cell, find_segments

NAMES = ("area", "carrier", "model", "vendor", "firmware", "merchant")
VENDORS = {"m0": "v0", "m1": "v0", "m2": "v1", "m3": "v1", "m4": "v2"}


def fleet(rate, size=2000, seed=1, usual=None):
    """One cell a terminal, failing at `rate(terminal)`; `usual` gives its rate on seven earlier days."""
    rng = random.Random(seed)
    cells = []
    for _ in range(size):
        model = f"m{rng.randrange(5)}"
        terminal = {
            "area": f"a{rng.randrange(8)}",
            "carrier": rng.choice(["c0", "c1", "c2", None]),
            "model": model,
            "vendor": VENDORS[model],
            "firmware": f"f{rng.randrange(3)}",
            "merchant": f"s{rng.randrange(size // 3)}",
        }
        history = (sum(rng.random() < usual(terminal) for _ in range(7)), 7) if usual else ()
        cells.append(Cell(terminal, int(rng.random() < rate(terminal)), 1, *history))
    return cells


def failing(*segments, inside=0.7, outside=0.03):
    return lambda terminal: inside if any(s.items() <= terminal.items() for s in segments) else outside


def named(cells, names=NAMES):
    return [segment.attributes for segment in find_segments(cells, names)]


@pytest.mark.parametrize(
    "planted",
    [
        {"area": "a3"},
        {"vendor": "v0"},
        {"model": "m1"},
        {"area": "a2", "carrier": "c1"},
        {"model": "m2", "firmware": "f0"},
        {"carrier": "c0", "vendor": "v1", "firmware": "f2"},
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_names_the_planted_segment(planted, seed):
    assert named(fleet(failing(planted), seed=seed)) == [planted]


def test_finds_a_weak_effect():
    assert named(fleet(failing({"model": "m1"}, inside=0.12))) == [{"model": "m1"}]


def test_the_earlier_of_two_attributes_for_the_same_cells_is_named():
    cells = fleet(failing({"model": "m4"}))
    assert named(cells) == [{"model": "m4"}]
    assert named(cells, NAMES[::-1]) == [{"vendor": "v2"}]
    assert find_segments(cells, NAMES)[0].lookalikes == []


def test_finds_two_causes_and_counts_the_rest_without_either():
    cells = fleet(failing({"model": "m1"}, {"area": "a2", "carrier": "c1"}, inside=1, outside=0))
    first, second = find_segments(cells, NAMES)
    assert (first.attributes, second.attributes) == ({"model": "m1"}, {"area": "a2", "carrier": "c1"})
    assert first.failed == first.total
    assert (first.rest_failed, first.rest_total) == (0, sum(not cell.failed for cell in cells))


@pytest.mark.parametrize(("rate", "size"), [(0.02, 1000), (0.4, 600), (0.3, 40), (0.95, 200)])
def test_even_failures_raise_few_false_alarms(rate, size):
    assert sum(bool(named(fleet(lambda _: rate, size, seed))) for seed in range(50)) <= 1


def test_one_merchant_among_twenty_thousand():
    rng = random.Random(2)
    cells = [
        Cell({"merchant": f"s{i}", "area": f"a{i % 9}"}, sum(rng.random() < 0.02 for _ in range(3)), 3)
        for i in range(20_000)
    ]
    assert named(cells, ["area", "merchant"]) == []
    assert named([*cells, Cell({"merchant": "big", "area": "a1"}, 12, 12)], ["area", "merchant"]) == [
        {"merchant": "big"}
    ]


def test_too_few_to_tell():
    assert named([Cell({"model": "a"}, 2, 2), Cell({"model": "b"}, 0, 3)], ["model"]) == []


@pytest.mark.parametrize("cells", [[], [Cell({"model": "a"}, 0, 0)], [Cell({"model": "a"}, 9, 10)]])
def test_nothing_to_compare(cells):
    assert named(cells, ["model"]) == []


def test_an_unknown_value_names_no_segment():
    assert named([Cell({"carrier": None}, 90, 100), Cell({"carrier": "c"}, 1, 100)], ["carrier"]) == []


def test_attributes_that_travel_together_are_lookalikes():
    cells = [
        Cell({"model": "a", "area": "x"}, 30, 40),
        Cell({"model": "a", "area": "y"}, 0, 1),
        Cell({"model": "b", "area": "y"}, 4, 200),
    ]
    [segment] = find_segments(cells, ["model", "area"])
    assert (segment.attributes, segment.lookalikes) == ({"area": "x"}, [{"model": "a"}])


def test_a_segment_that_always_fails_is_no_rise():
    always = failing({"area": "a1"}, inside=0.5)
    assert named(fleet(always, usual=always)) == []
    now = failing({"area": "a1"}, {"model": "m3"}, inside=0.5)
    assert named(fleet(now, usual=always)) == [{"model": "m3"}]


def test_two_causes_are_not_merged_into_what_they_share():
    planted = [{"model": "m1", "firmware": "f0"}, {"model": "m3", "firmware": "f0"}]
    assert sorted(named(fleet(failing(*planted))), key=str) == planted


def test_the_worst_part_of_a_fault_does_not_narrow_it():
    def rate(terminal):
        return 0.02 if terminal["model"] != "m1" else 0.9 if terminal["firmware"] == "f0" else 0.15

    assert named(fleet(rate)) == [{"model": "m1"}]


@pytest.mark.parametrize(
    "now", [lambda usual: 3 * usual, lambda usual: usual + 0.2], ids=["in proportion", "in points"]
)
def test_a_rise_shared_by_all_is_even_whatever_their_normals(now):
    usual = {"a": 0.01, "b": 0.02, "c": 0.1}
    cells = [Cell({"area": area}, round(now(rate) * 10**5), 10**5, rate * 10**6, 10**6) for area, rate in usual.items()]
    assert named(cells, ["area"]) == []


@pytest.mark.parametrize("rate", [0.02, 0.3])
def test_uneven_normals_raise_few_false_alarms(rate):
    usual = failing({"area": "a1"}, {"model": "m0"}, inside=2 * rate, outside=rate / 2)
    assert sum(bool(named(fleet(usual, 500, seed, usual))) for seed in range(50)) <= 1
