"""The figures are held against statsmodels, on whole days so that many times tie."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from viewfuse import InputError
from viewfuse.explain.follow_up import FollowUp
from viewfuse.explain.survival import compare_survival

duration = pytest.importorskip("statsmodels.duration.api")


def cohort(seed, n=120, hazards=(1, 2, 0.5, 1)):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % len(hazards)
    death, leaving = rng.exponential(12 / np.array(hazards)[labels]), rng.uniform(0, 40, n)
    return np.minimum(death, leaving).round(), (death <= leaving).astype(float), labels


def compared(times, events, labels, k=None):
    follow_up = FollowUp(np.array(times, float), np.array(events, float), "time", "event")
    return compare_survival(follow_up, np.array(labels), k or max(labels) + 1)


def read(times, events, name="event"):
    ids = [f"P{at}" for at in range(len(times))]
    return FollowUp.read([pd.Series(times, ids, name="time")], pd.Series(events, ids, name=name))


@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
@pytest.mark.parametrize("seed", range(4))
def test_every_figure_agrees_with_statsmodels(seed):
    times, events, labels = cohort(seed)
    found = compared(times, events, labels)
    statistic, p = duration.survdiff(times, events, labels)
    assert (found.statistic, found.degrees_of_freedom, found.p) == pytest.approx((statistic, 3, p))
    for cluster, row in found.table.iterrows():
        inside = labels == cluster
        cox = duration.PHReg(times, inside[:, None] * 1.0, events, ties="efron").fit()
        expected = np.exp([*cox.params, *cox.conf_int()[0]])
        np.testing.assert_allclose(row[["hazard_ratio", "low", "high"]], expected, 1e-6)
        theirs = duration.SurvfuncRight(times[inside], events[inside])
        ours = found.curves.query("cluster == @cluster and events > 0")
        expected = np.c_[theirs.surv_times, theirs.surv_prob, theirs.n_risk, theirs.n_events]
        np.testing.assert_allclose(ours[["time", "survival", "at_risk", "events"]], expected, atol=1e-12)
        assert (row["samples"], row["events"]) == (30, events[inside].sum())
        np.testing.assert_equal(row["median"], theirs.quantile(0.5 - 1e-9))


@pytest.mark.filterwarnings("ignore:The confidence interval")
def test_the_curves_intervals_agree_with_scipy():
    from scipy import stats

    times, events, _ = cohort(0)
    ours = compared(times, events, [0] * 120).curves.query("0 < survival < 1")
    theirs = stats.ecdf(stats.CensoredData.right_censored(times, events == 0)).sf
    for name, limit in zip(("low", "high"), theirs.confidence_interval(method="log-log"), strict=True):
        np.testing.assert_allclose(ours[name], limit.evaluate(ours["time"]))


def test_with_few_events_the_permutation_p_is_the_exact_one_and_the_chi_square_is_too_small():
    times, events, labels = np.arange(1.0, 17), np.isin(np.arange(16), [0, 1, 9]), np.arange(16) < 2
    found = compared(times, events, labels * 1)
    every = [
        duration.survdiff(times, events, np.isin(range(16), two))[0] for two in combinations(range(16), 2)
    ]
    exact = np.mean(np.array(every) >= found.statistic - 1e-9)
    assert found.p_permutation == pytest.approx(exact, rel=0.3)
    assert found.p < exact / 100


def test_without_a_difference_the_permutation_p_is_uniform():
    found = np.array([compared(*cohort(seed, 40, (1, 1, 1))).p_permutation for seed in range(60)])
    assert 0.4 < found.mean() < 0.6
    assert (found < 0.05).sum() <= 7


def test_clusters_without_events_or_follow_up_and_unplaced_samples():
    found = compared([1, 2, 3, 4, 5, np.nan, 1], [1, 1, 0, 0, 0, 1, 1], [0, 0, 1, 1, 1, 2, -1])
    assert found.table["samples"].tolist() == [2, 3, 0]
    np.testing.assert_array_equal(found.table["hazard_ratio"], [np.inf, 0, np.nan])
    np.testing.assert_array_equal(found.table["median"], [1, np.nan, np.nan])
    assert found.p == pytest.approx(duration.survdiff([1, 2, 3, 4, 5], [1, 1, 0, 0, 0], [0, 0, 1, 1, 1])[1])
    assert found.curves.query("time == 0")["at_risk"].tolist() == [2, 3]
    assert np.isnan(compared([1, 2], [1, 1], [0, 0]).p)


@pytest.mark.parametrize(
    "codes",
    [
        (1, 0, np.nan),
        (True, False, None),
        ("1.0", "0.0", "NA"),
        ("1:DECEASED", "0:LIVING", "[Not Available]"),
        ("1:Recurred/Progressed", "0:DiseaseFree", ""),
        ("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE", None),
        ("Dead", " alive", "Not Reported"),
        ("Yes", "no", "Unknown"),
        ("event", "censored", "'--"),
    ],
)
def test_events_as_users_code_them(codes):
    found = read(["3", "4.5", "[Not Available]"], codes)
    np.testing.assert_array_equal([found.times, found.events], [[3, 4.5, np.nan], [1, 0, np.nan]])
    assert found.notices == ["Survival leaves out 1 sample with no time or no event."]


@pytest.mark.parametrize(
    ("times", "events", "name", "words"),
    [
        ([1, 2], [1, 2], "status", 'Cannot tell.*"1", "2"'),
        ([1, 2], ["0:DECEASED", "1:LIVING"], "status", "Cannot tell"),
        ([1, 2], ["Dead", "lost"], "status", '"lost"'),
        ([1, 2], [0, 1], "censored", "may mean the event or its absence"),
        ([1, 2], ["yes", "no"], "is_alive", "may mean the event or its absence"),
        ([1, -2], [0, 1], "status", '"P1" has "-2"'),
        (["Dead", "Alive"], [12, 30], "status", "time first"),
        ([1, 2], [0, 0], "status", "no survival to compare"),
        ([1, 2, np.nan], [1, 1, 0], "status", "empty for 100% of the samples without an event"),
    ],
)
def test_what_is_ambiguous_is_refused(times, events, name, words):
    with pytest.raises(InputError, match=words):
        read(times, events, name)


def test_times_of_death_and_of_the_last_visit_are_joined():
    times = [pd.Series([9, np.nan], name="death"), pd.Series([4, 6], name="visit")]
    assert FollowUp.read(times, pd.Series([1, 0], name="status")).times.tolist() == [9, 6]
