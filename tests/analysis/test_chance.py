from math import comb, exp, factorial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.analysis.chance import binomial_tail, fisher_tail, poisson_tail, rate_bounds

counts = st.integers(0, 40)


@given(counts, counts, st.floats(0, 1))
def test_binomial_tail_is_the_sum_of_its_terms(failed, passed, rate):
    total = failed + passed
    wanted = sum(comb(total, k) * rate**k * (1 - rate) ** (total - k) for k in range(failed, total + 1))
    assert binomial_tail(failed, total, rate) == pytest.approx(wanted)


@given(counts, st.floats(0, 30))
def test_poisson_tail_is_one_less_the_terms_below(seen, expected):
    below = sum(expected**k * exp(-expected) / factorial(k) for k in range(seen))
    assert poisson_tail(seen, expected) == pytest.approx(1 - below, abs=1e-9)


@given(counts, counts, counts, counts)
def test_fisher_tail_counts_the_tables_at_least_as_extreme(a, b, c, d):
    tables = sum(comb(a + b, k) * comb(c + d, a + c - k) for k in range(a, a + c + 1))
    assert fisher_tail(a, a + b, c, c + d) == pytest.approx(tables / comb(a + b + c + d, a + c))


def test_large_counts_neither_overflow_nor_vanish():
    assert binomial_tail(1, 2_000_000, 0.5) == pytest.approx(1)
    assert binomial_tail(1_000_000, 2_000_000, 0.5) == pytest.approx(0.5, abs=0.001)
    assert poisson_tail(50_000, 10) == 0


def test_rate_bounds():
    assert rate_bounds(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
    assert rate_bounds(5, 10) == pytest.approx((0.2366, 0.7634), abs=1e-4)
    assert rate_bounds(0, 0) == (0, 1)
