"""How much each view counts: by what it shares with the others, and failing that by what it holds alone."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from viewfuse.data import Matrix, Views
from viewfuse.data.wording import quote
from viewfuse.evidence.verdict import cut_costs
from viewfuse.graph.links import completed
from viewfuse.prepare import Preparation, Prepared
from viewfuse.prepare import columns as ops

SAMPLE_SIZE = 2000
CHANCE = 1e-3  # the p-value under which a dependence is believed
LEAST, HALF = 0.25, 5  # a view's weight grows from LEAST / HALF, to a half at a strength of about HALF
BEYOND_CHANCE = 5  # standard deviations of a statistic over shuffles
FEWEST_SHARED = 15  # samples from which views can be compared
CLEANER = 3  # how much more easily the graph must part with a view that agrees with no other
_JUDGED_ALONE = 500  # samples


def weigh(
    prepared: Prepared, raw: Views, rows: np.ndarray, k: int | None, priors: Mapping[str, float]
) -> tuple[dict[str, float], list[str]]:
    """Return each view's share, and warnings about the views that agree with no other.

    Parameters
    ----------
    prepared : Prepared
        Samples in random order, with equal weights.
    raw, rows : Views, ndarray
        The input, and those samples' positions in it.
    k : int or None
        The number of clusters asked for.
    priors : dict
        For views of encoded categories, dates or text: how much each counts beside the best view of numbers.
    """
    names, prepared = prepared.names, prepared[:SAMPLE_SIZE]
    if len(names) == 1 or len(prepared) < FEWEST_SHARED:
        return _shares(names, np.array([priors.get(name, 1.0) for name in names])), []
    chances = agreement(prepared)
    untested = [name for name, chance in zip(names, chances, strict=True) if np.isnan(chance)]
    loners = [name for name, chance in zip(names, chances, strict=True) if chance >= CHANCE]
    weights = {name: float(name not in loners) for name in names}
    notices = [
        f"View {quote(name)} shares too few samples with the other views to be matched to them, so the "
        "clusters may follow which views a sample has."
        for name in untested
    ]

    own = {}
    for name in loners:
        has = prepared.present[:, names.index(name)]
        own[name] = dependence(
            prepared.preparations[name], raw.matrices[name][rows[: len(has)][has][:_JUDGED_ALONE]]
        )
    structured = sorted((name for name in loners if own[name] > BEYOND_CHANCE), key=lambda name: -own[name])
    core = (
        []
        if any(weights.values())
        else [name for name in structured if own[name] > own[structured[0]] / 4] or loners
    )
    weights |= dict.fromkeys(core, 1.0)
    for name in structured:
        if name not in core and _is_needed(name, prepared[:_JUDGED_ALONE], weights, k):
            weights[name] = 1.0

    for name in loners if len(core) != 1 else (name for name in loners if name not in core):
        finding = (
            "has structure of its own but agrees with no other view: its rows may be out of order, or it "
            "shows another way to group the samples"
            if name in structured
            else "agrees with no other view and shows no groups of its own: it is noise, or out of order"
        )
        outcome = "It was used" if weights[name] else "It was left out; view_weights can bring it back"
        notices.append(f"View {quote(name)} {finding}. {outcome}.")
    strengths = np.array([step.strength for step in prepared.preparations.values()])
    factors, is_coded = (strengths + LEAST) / (strengths + HALF), np.isin(names, list(priors))
    factors[is_coded] = factors[~is_coded].max(initial=0) or 1  # coded columns have no noise to measure
    factors *= [priors.get(name, 1) for name in names]
    return _shares(names, factors * list(weights.values())), notices


def _shares(names: list[str], weights: np.ndarray) -> dict[str, float]:
    return dict(zip(names, (weights / weights.sum()).tolist(), strict=True))


def agreement(prepared: Prepared) -> np.ndarray:
    """Return the p-value that each view is independent of all others together, or NaN if too few have it.

    The statistic is the sum of squared covariances without each sample's own part, as in distance covariance.
    """
    views = []
    for view in prepared.standard:  # far rows are pulled in, and a row's length shows what covariances miss
        lengths = np.sqrt(ops.squared_lengths(view))[:, None]
        views.append(np.hstack([view, lengths]) / np.maximum(lengths / 2, 1))
    joined, found = np.hstack(views), np.full(len(views), np.nan)
    ends = np.cumsum([0, *(view.shape[1] for view in views)])
    moments: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}
    for at, has in enumerate(prepared.present.T):
        if np.count_nonzero(has & (prepared.present.sum(axis=1) > 1)) < FEWEST_SHARED:
            continue
        if (key := has.tobytes()) not in moments:
            centred = joined[has]
            for start, end, known in zip(ends, ends[1:], prepared.present[has].T, strict=False):
                part = centred[:, start:end]
                part -= part.sum(axis=0) / max(1, known.sum()) * known[:, None]
            moments[key] = (centred.T @ centred).astype(float), np.square(centred)
        products, squares = moments[key]
        own = np.zeros(len(products), bool)
        own[ends[at] : ends[at + 1]] = True
        n, ours, theirs = len(squares), squares @ own.astype(np.float32), squares @ (~own).astype(np.float32)
        shared = (
            np.square(products[own][:, ~own]).sum() - ours @ theirs - ours.sum() * theirs.sum() / n / (n - 1)
        )
        spread, freedom = 2.0 / n / (n - 1), 1.0
        for block, lengths in ((products[own][:, own], ours), (products[~own][:, ~own], theirs)):
            total = np.square(block).sum()
            spread *= max(total - lengths @ lengths - lengths.sum() ** 2 / n / (n - 1), 1e-3 * total) + 1e-30
            freedom *= max(1, (total / (np.square(block @ block).sum() + 1e-30)) * total)
        found[at] = special.chdtrc(freedom, max(0, freedom + shared / spread**0.5 * (2 * freedom) ** 0.5))
    return found


def dependence(step: Preparation, matrix: Matrix) -> float:
    """Return by how many standard deviations a view's columns correlate more than when each is shuffled."""
    weighted = step.weighted(matrix)
    columns = np.argsort(-ops.means(ops.apply(np.square, weighted)), kind="stable")[:300]
    table = ops.as_floats(weighted[:, columns], keep_sparse=False).T
    table = ops.unit_rows(table - table.mean(axis=1, keepdims=True))
    rng = np.random.default_rng(0)
    real, *shuffled = (
        np.square(x @ x.T).sum(dtype=float) for x in (table, *(rng.permuted(table, axis=1) for _ in range(8)))
    )
    return float((real - np.mean(shuffled)) / max(np.std(shuffled), 3 * len(table) / table.shape[1]))


def _is_needed(name: str, prepared: Prepared, weights: Mapping[str, float], k: int | None) -> bool:
    """Return whether the samples part into ``k`` groups, or into any if it is None, only with this view."""

    def cost(used: Mapping[str, float]) -> float:
        views = prepared.weighted(used)
        return cut_costs(completed(views[views.usable()]), max(1, (k or 2) - 1))[-1]

    limit = CLEANER * min(cost({**weights, name: 1.0}), cost({name: 1.0}))
    return all(cost(used) > limit for used in (weights, *({one: 1.0} for one in weights if weights[one])))
