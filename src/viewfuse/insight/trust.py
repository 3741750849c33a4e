"""How far each view can be trusted: by its agreement with the others, and failing that by its own groups."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from viewfuse.insight.structure import Structure
from viewfuse.neighbors import nearest

SAMPLE_SIZE = 1000
_LEAST_AGREEMENT = 0.03
_STANDARD_ERRORS = 4.5
_NO_GAIN = 1.3
_FEWEST_SHARED = 8
_FEWEST_TO_JUDGE = 20


def agreement(views: Sequence[np.ndarray], present: np.ndarray) -> np.ndarray:
    """Return, for each pair of views, how alike in one the neighbours in the other are.

    1 is identical and 0 is no more than chance allows. NaN means too few shared samples to tell, and
    under 20 samples in all every view is believed. The rows must be in random order.
    """
    n_views = len(views)
    found = np.full((n_views, n_views), np.nan)
    if len(present) < _FEWEST_TO_JUDGE:
        return np.ones_like(found)
    searched: dict[tuple[int, bytes], np.ndarray] = {}
    for a, b in combinations(range(n_views), 2):
        rows = np.flatnonzero(present[:, a] & present[:, b])[:SAMPLE_SIZE]
        if len(rows) < _FEWEST_SHARED:
            continue
        k = int(np.clip(len(rows) // 10, 2, 10))
        likeness, errors = [], []
        for source, target in ((a, b), (b, a)):
            if (key := (source, rows.tobytes())) not in searched:
                searched[key] = nearest(views[source][rows], k)[1]
            centred = views[target][rows] - views[target][rows].mean(axis=0)
            total = np.square(centred).sum() + 1e-20
            likeness.append((centred * centred[searched[key]].mean(axis=1)).sum() / total + 1 / len(rows))
            errors.append(np.linalg.norm(centred.T @ centred) / total * np.sqrt(1.6 / (k * len(rows))))
        value = float(np.mean(likeness))
        is_real = (
            value > _LEAST_AGREEMENT
            and (np.array(likeness) / (np.array(errors) + 1e-20)).max() > _STANDARD_ERRORS
        )
        found[a, b] = found[b, a] = value if is_real else 0
    return found


def weigh(
    names: Sequence[str], agreements: np.ndarray, structure: Callable[[list[int]], Structure], k: int | None
) -> tuple[np.ndarray, list[str]]:
    """Return each view's weight, and warnings about the views that agree with no other.

    Parameters
    ----------
    agreements : ndarray of shape (n_views, n_views)
        From `agreement`.
    structure : callable
        Measures the groups in some of the views, given by position.
    k : int or None
        The number of groups asked for.
    """
    best = np.nan_to_num(agreements).max(axis=1)
    untested = np.isnan(agreements).all(axis=1)
    agreeing = np.flatnonzero(best > 0).tolist()
    loners = np.flatnonzero((best == 0) & ~untested).tolist()
    weights = np.where(untested, 1, np.minimum(1, 4 * best / (best.max() or 1)))
    own = {view: structure([view]) for view in loners}
    grouped = [view for view in loners if own[view].verdict != "none"]
    clear = [view for view in loners if own[view].verdict == "clear"]
    if not agreeing:
        used = clear or grouped or loners
    else:
        used = clear if clear and _lacks_groups(structure(agreeing), k) else []
    weights[used] = 1

    warnings = [
        f'View "{names[view]}" shares too few samples with the other views to be matched to them, so the '
        "clusters may follow which views a sample has."
        for view in np.flatnonzero(untested & (len(names) > 1)).tolist()
    ]
    for view in loners:
        if view in used and len(used) == 1 and not agreeing:
            continue  # the only view worth having: the others are at fault
        finding = (
            "has groups of its own but agrees with no other view: its rows may be out of order, or it shows "
            "another way to group the samples"
            if view in grouped
            else "agrees with no other view and shows no groups of its own: it is noise, or out of order"
        )
        outcome = "It was used" if view in used else "It was left out; view_weights can bring it back"
        warnings.append(f'View "{names[view]}" {finding}. {outcome}.')
    return weights / weights.sum(), warnings


def _lacks_groups(found: Structure, k: int | None) -> bool:
    """Return whether there are no groups, or a few distinct ones that are plainly fewer than ``k``."""
    if found.verdict == "none":
        return True
    if k is None or found.verdict == "weak" or not 0 <= k - 2 < len(found.gains):
        return False
    return found.gains[k - 2 :].max() < _NO_GAIN
