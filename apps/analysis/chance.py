"""How likely a count is by chance alone. Exact, so that small numbers are judged fairly."""

from collections.abc import Callable, Iterable
from math import erfc, exp, inf, lgamma, log, log1p, sqrt


def binomial_tail(failed: int, total: int, rate: float) -> float:
    """The chance of at least `failed` among `total`, if each fails at `rate`."""
    if failed <= 0 or rate >= 1:
        return 1.0
    if rate <= 0:
        return 0.0
    return _tail(
        lambda k: _log_choose(total, k) + k * log(rate) + (total - k) * log1p(-rate), failed, total, total * rate
    )


def poisson_tail(seen: int, expected: float) -> float:
    """The chance of at least `seen` events, where `expected` is usual."""
    if seen <= 0:
        return 1.0
    if expected <= 0:
        return 0.0
    return _tail(lambda k: k * log(expected) - expected - lgamma(k + 1), seen, inf, expected)


def fisher_tail(failed: int, total: int, others_failed: int, others_total: int) -> float:
    """The chance that a group fails at least this often, if it is no different from the others."""
    failures, everyone = failed + others_failed, total + others_total
    if failed <= max(0, failures - others_total):
        return 1.0
    return _tail(
        lambda k: _log_choose(total, k) + _log_choose(others_total, failures - k) - _log_choose(everyone, failures),
        failed,
        min(total, failures),
        total * failures / everyone,
    )


def stratified_tail(tables: Iterable[tuple[int, int, int, int]]) -> float:
    """As `fisher_tail`, comparing only like with like: one table for each stratum (Mantel and Haenszel's test)."""
    excess = variance = 0.0
    for failed, total, others_failed, others_total in tables:
        failures, everyone = failed + others_failed, total + others_total
        if total and others_total:
            excess += failed - total * failures / everyone
            variance += total * others_total * failures * (everyone - failures) / (everyone**2 * (everyone - 1))
    return erfc((excess - 0.5) / sqrt(2 * variance)) / 2 if variance else 1.0


def rate_bounds(failed: int, total: int, z: float = 1.96) -> tuple[float, float]:
    """Wilson's interval for the true rate; 95% by default."""
    if not total:
        return 0.0, 1.0
    spread = z * sqrt(failed * (total - failed) / total + z * z / 4)
    centre, scale = failed + z * z / 2, total + z * z
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def _tail(log_mass: Callable[[int], float], first: int, last: float, mean: float) -> float:
    # Terms more than ten standard deviations below the mean, or vanishing above it, add nothing.
    k, total = max(first, int(mean - 10 * sqrt(mean))), 0.0
    while k <= last:
        term = exp(log_mass(k))
        total += term
        if k > mean and term <= total * 1e-12:
            break
        k += 1
    return min(total, 1.0)
