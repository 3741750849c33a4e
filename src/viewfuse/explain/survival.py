"""How survival differs between finished clusters: Kaplan–Meier curves, hazard ratios, the log-rank test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit, ndtri

from viewfuse.explain.follow_up import FollowUp
from viewfuse.graph.kmeans import crossed

_Z = ndtri(0.975)
_MOST_PERMUTATIONS, _FEWEST_PERMUTATIONS = 9999, 199
_PERMUTED_CELLS = 5e7  # bounds the time of the permutations, to about a second
_ENOUGH_AS_EXTREME = 100  # fixes the p-value to a tenth of itself
_BLOCK_CELLS = 1 << 17


@dataclass(frozen=True, eq=False)
class Survival:
    """Survival by cluster. All intervals are of 95%.

    Attributes
    ----------
    time, event : str
        The names of the columns that were read.
    curves : DataFrame
        For each ``cluster``, from time 0 and at every ``time`` at which one of its samples leaves: the
        Kaplan–Meier ``survival`` just after it, its interval from ``low`` to ``high`` (Greenwood's, on the
        log-log scale), the number ``at_risk`` just before it, and the ``events`` and ``censored`` at it.
    table : DataFrame
        By cluster: ``samples`` with follow-up, ``events``, ``median`` survival (NaN if not reached), and
        Cox's ``hazard_ratio`` against all other samples (Efron's ties), from ``low`` to ``high`` (Wald's).
        Where one side has no event the ratio is 0 or infinite, and has no interval.
    statistic, degrees_of_freedom, p : float, int, float
        The log-rank test, with its chi-square p-value. NaN if there are no two clusters to compare.
    p_permutation : float
        The p-value of the same statistic among ``n_permutations`` shuffles of the clusters. It holds with few
        events too, and is never under ``1 / (n_permutations + 1)``.
    """

    time: str
    event: str
    curves: pd.DataFrame
    table: pd.DataFrame
    statistic: float
    degrees_of_freedom: int
    p: float
    p_permutation: float
    n_permutations: int


def compare_survival(follow_up: FollowUp, labels: np.ndarray, n_clusters: int, seed: int = 0) -> Survival:
    """Compare the clusters' survival. Samples without follow-up, or in cluster -1, are left out."""
    kept = follow_up.known & (labels >= 0)
    labels, happened = labels[kept], follow_up.events[kept] == 1
    times, steps = np.unique(np.append(follow_up.times[kept], 0), return_inverse=True)
    steps = steps[:-1]
    leaving = crossed(steps, labels, (len(times), n_clusters))
    events = crossed(steps[happened], labels[happened], (len(times), n_clusters))
    at_risk = _from_the_end(leaving)

    curves = [_curve(times, at_risk[:, at], events[:, at], leaving[:, at]) for at in range(n_clusters)]
    others = at_risk.sum(axis=1, keepdims=True) - at_risk, events.sum(axis=1, keepdims=True) - events
    ratios = map(_hazard_ratio, at_risk.T, events.T, others[0].T, others[1].T)
    table = pd.DataFrame(ratios, columns=["hazard_ratio", "low", "high"]).rename_axis("cluster")
    table.insert(0, "median", [_median(curve) for curve in curves])
    table.insert(0, "events", events.sum(axis=0))
    table.insert(0, "samples", at_risk[0])
    joined = pd.concat(dict(enumerate(curves)), names=["cluster"]).reset_index("cluster")
    return Survival(
        follow_up.time_name,
        follow_up.event_name,
        joined[joined["at_risk"] > 0].reset_index(drop=True),
        table,
        *_log_rank(steps, happened, labels, seed),
    )


def _from_the_end(counts: np.ndarray) -> np.ndarray:
    """Add up counts of shape (..., n_steps, n_clusters) from the last step back."""
    return counts[..., ::-1, :].cumsum(axis=-2)[..., ::-1, :]


def _curve(times: np.ndarray, at_risk: np.ndarray, events: np.ndarray, leaving: np.ndarray) -> pd.DataFrame:
    rows = (leaving > 0) | (times == 0)
    times, at_risk, events, leaving = times[rows], at_risk[rows], events[rows], leaving[rows]
    with np.errstate(divide="ignore", invalid="ignore"):
        survival = np.cumprod(1 - events / at_risk)
        error = np.sqrt(np.cumsum(events / at_risk / (at_risk - events))) / -np.log(survival)
    power = np.exp(_Z * np.nan_to_num(error))  # a curve at 1 or at 0 has no spread
    columns = {"survival": survival, "low": survival**power, "high": survival ** (1 / power)}
    return pd.DataFrame(
        {"time": times, **columns, "at_risk": at_risk, "events": events, "censored": leaving - events}
    )


def _median(curve: pd.DataFrame) -> float:
    return curve["time"][curve["survival"] <= 0.5 + 1e-12].min()


def _hazard_ratio(
    at_risk: np.ndarray, events: np.ndarray, others_at_risk: np.ndarray, other_events: np.ndarray
) -> tuple[float, float, float]:
    """Fit Cox's model of one group against the others, from their counts at each time."""
    from scipy.optimize import brentq

    tied = np.where((at_risk > 0) & (others_at_risk > 0), events + other_events, 0)
    step = np.repeat(np.arange(len(tied)), tied)
    observed = events[tied > 0].sum()
    if not 0 < observed < len(step):
        return (np.nan if not len(step) else np.inf if observed else 0.0), np.nan, np.nan
    # Efron: each of several events at one time finds a growing share of them gone.
    gone = (np.arange(len(step)) - (tied.cumsum() - tied)[step]) / tied[step]
    odds = np.log((at_risk[step] - gone * events[step]) / (others_at_risk[step] - gone * other_events[step]))
    log_ratio = brentq(lambda log_ratio: expit(odds + log_ratio).sum() - observed, -100, 100)
    shares = expit(odds + log_ratio)
    margin = _Z / np.sqrt(shares @ (1 - shares))
    return np.exp(log_ratio), np.exp(log_ratio - margin), np.exp(log_ratio + margin)


def _log_rank(
    steps: np.ndarray, happened: np.ndarray, labels: np.ndarray, seed: int
) -> tuple[float, int, float, float, int]:
    """Return the statistic, its degrees of freedom, its two p-values, and the number of permutations."""
    n_groups = len(groups := np.unique(labels))
    if n_groups < 2 or not happened.any():
        return np.nan, 0, np.nan, np.nan, 0
    labels = np.searchsorted(groups, labels)
    # Only the times of events matter. Step 0 holds the samples that left before the first.
    steps = np.searchsorted(np.unique(steps[happened]), steps, side="right")
    n_steps = steps.max() + 1
    events = np.bincount(steps, happened, n_steps)
    total = _from_the_end(np.bincount(steps)[:, None])[:, 0]
    weights = events * (total - events) / np.maximum(total - 1, 1)

    def test(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the statistic and its covariance matrix for each row of ``labels``."""
        n_rows, rows = len(labels), np.arange(len(labels))[:, None]
        leaving = crossed((rows * n_steps + steps).ravel(), labels.ravel(), (n_rows * n_steps, n_groups))
        shares = _from_the_end(leaving.reshape(n_rows, n_steps, n_groups)) / total[:, None]
        observed = crossed(rows.repeat(happened.sum()), labels[:, happened].ravel(), (n_rows, n_groups))
        excess = (observed - events @ shares)[..., None]
        covariance = np.eye(n_groups) * (weights @ shares)[:, None] - shares.swapaxes(1, 2) * weights @ shares
        return (excess * (np.linalg.pinv(covariance, 1e-10, hermitian=True) @ excess)).sum((1, 2)), covariance

    (statistic,), (covariance,) = test(labels[None])
    if not (freedom := int(np.linalg.matrix_rank(covariance, 1e-10 * len(steps), hermitian=True))):
        return np.nan, 0, np.nan, np.nan, 0
    rng, cost = np.random.default_rng(seed), len(labels) + (n_steps + 10 * n_groups) * n_groups
    most = int(np.clip(_PERMUTED_CELLS / cost, _FEWEST_PERMUTATIONS, _MOST_PERMUTATIONS))
    tried = as_extreme = 0
    while tried < most and as_extreme < _ENOUGH_AS_EXTREME:
        size = min(most - tried, _BLOCK_CELLS // cost + 1)
        shuffled = rng.permuted(np.tile(labels, (size, 1)), axis=1)
        tried, as_extreme = tried + size, as_extreme + int((test(shuffled)[0] >= statistic - 1e-9).sum())
    return float(statistic), freedom, float(chdtrc(freedom, statistic)), (as_extreme + 1) / (tried + 1), tried
