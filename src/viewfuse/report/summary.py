"""The finding in plain words, as the terminal and the report both give it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from viewfuse.data.wording import count, quote

if TYPE_CHECKING:
    from viewfuse.explain.survival import Survival
    from viewfuse.model.assignment import Assignment
    from viewfuse.result import Result

UNSTABLE = 0.6
UNCERTAIN = 0.6
SIGNIFICANT = 0.05


def listed(items: Iterable[object], most: int = 6) -> str:
    """Return "a, b and c", or the first few and how many more there are."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def shortened(text: str, limit: int) -> str:
    """Cut a long name in the middle, since names often differ only at the end."""
    return text if len(text) <= limit else f"{text[: limit * 2 // 3]}…{text[-(limit // 3 - 1) :]}"


def headline(found: Result) -> str:
    """Return the verdict in one line."""
    samples, clusters = count(len(found.sample_ids), "sample"), count(found.n_clusters, "cluster")
    if found.structure == "none":
        return f"No real groups were found among {samples}"
    return f"{samples} in {clusters}, with {found.structure} group structure"


def titled(cluster: int, names: list[str] | None) -> str:
    """Return "2", or "2 (B cell)" if the cluster has a name."""
    return f"{cluster} ({names[cluster]})" if names and names[cluster] != str(cluster) else str(cluster)


def cluster_title(found: Result, cluster: int) -> str:
    """Return the number of a result's cluster, and any name."""
    return titled(cluster, found.names)


def sentences(found: Result) -> list[str]:
    """Return what a reader should know after the headline and the verdict's explanation."""
    said = [
        _choice_of_k(found),
        _stability(found),
        _levels(found),
        _shares(found),
        _batches(found),
        _facts(found),
    ]
    if found.survival:
        said.append(_survival(found.survival))
    return [*filter(None, said), *sample_sentences(found.assignment, found.scores)]


def sample_sentences(assignment: Assignment, scores: dict[str, float]) -> list[str]:
    """Return how many samples deserve doubt, and the scores if there were labels."""
    said = []
    if uncertain := int(((assignment.confidence < UNCERTAIN) & (assignment.labels >= 0)).sum()):
        said.append(
            f"{uncertain:,} of {count(len(assignment.labels), 'sample')} could well belong to another "
            f"cluster (confidence under {UNCERTAIN})."
        )
    flags = pd.Series(assignment.flags[assignment.flags != ""]).value_counts()
    if len(flags):
        each = (f'{count(n, "sample")} as "{flag}"' for flag, n in flags.items())
        said.append(f"Flagged: {listed(each)}.")
    if scores:
        said.append(
            f"With each cluster paired with one known label, {scores['acc']:.0%} of the samples agree "
            f"({score_line(scores)}; 1 is best)."
        )
    return said


def score_line(scores: dict[str, float]) -> str:
    """Return "ACC 0.950, NMI 0.812, ..."."""
    return ", ".join(
        f"{name if name == 'purity' else name.upper()} {value:.3f}" for name, value in scores.items()
    )


def top_markers(found: Result, most: int) -> list[str]:
    """Return, for each cluster, its strongest markers as "HER2 ↑, GATA3 ↓"."""
    names: list[list[str]] = [[] for _ in range(found.n_clusters)]
    markers = found.markers
    # A name such as "x17", or one that two views share, means nothing without its view.
    shared = markers.groupby("feature")["view"].transform("nunique") > 1
    vague = (shared | markers["feature"].str.fullmatch(r"[xXV]?\d+")) & (len(found.views) > 1)
    for marker in markers.groupby("cluster").head(most).itertuples():
        view = f"{shortened(marker.view, 24)}:\u00a0" if vague[marker.Index] else ""
        arrow = "↑" if marker.effect_size > 0 else "↓"
        names[marker.cluster].append(f"{view}{shortened(marker.feature, 48)}\u00a0{arrow}")
    return [", ".join(each) for each in names]


def _choice_of_k(found: Result) -> str:
    k = found.n_clusters
    if found.structure == "none" and k > 1:
        return f"The {k} clusters only divide the samples up. Do not read them as groups."
    if not found.k_evidence:
        return f"The number of clusters, {k}, was given and not chosen from the data."
    said = [f"The number of clusters, {k}, was chosen from the data.", found.k_rule]
    if ties := sorted(found.k_ties):
        others = f"{len(ties)} other numbers, from {ties[0]} to {ties[-1]},"
        others = others if len(ties) > 4 else f"{listed(ties).replace(' and ', ' or ')} clusters"
        said.append(f"It was nearly a tie: {others} describe the samples almost as well.")
    return " ".join(filter(None, said))


def _stability(found: Result) -> str:
    if found.structure == "none" or found.n_clusters == 1:
        return ""
    unstable = np.flatnonzero(found.diagnosis.stability < UNSTABLE)
    if not len(unstable):
        return f"{found.diagnosis.resampled} Every cluster came back with mostly the same members."
    one = len(unstable) == 1
    subject = (
        "Every cluster"
        if len(unstable) == found.n_clusters
        else f"Cluster{'s' * (not one)} {listed(unstable)}"
    )
    return (
        f"{found.diagnosis.resampled} {subject} changed much from one repeat to the next (stability under "
        f"{UNSTABLE}), so do not rely on {'it' if one else 'them'}."
    )


def _levels(found: Result) -> str:
    others = [level for level in found.diagnosis.level_stability if len(level) != found.n_clusters]
    if found.structure == "none" or not others:
        return ""
    firm = [len(level) for level in others if level.min() >= UNSTABLE]
    verdict = f"With {listed(firm)}, all are stable" if firm else "Some of those are unstable"
    return f"levels.csv also groups the samples into {listed(map(len, others))} clusters. {verdict}."


def _batches(found: Result) -> str:
    if found.batch is None or not (mixing := found.diagnosis.mixing):
        return ""
    return (
        f"Differences between the {len(found.batch.categories):,} batches were corrected. Their mixing "
        f"went from {mixing.before:.2f} to {mixing.after:.2f}, where 0 is apart and 1 is fully mixed."
    )


def _facts(found: Result) -> str:
    strong = found.associations["strength"][found.associations["strong"]]
    names = listed(f"{quote(name)} ({strength:.2f})" for name, strength in strong.items())
    return names and f"The clusters go strongly with {names}, where 0 is chance and 1 is a full match."


def _survival(survival: Survival) -> str:
    if np.isnan(survival.p):
        return "Survival cannot be compared: no two clusters have samples at risk when an event happens."
    finding = (
        "Survival differs between the clusters by more than chance explains"
        if survival.p_permutation < SIGNIFICANT
        else "The differences in survival between the clusters could be chance"
    )
    sign = "≤" if survival.p_permutation * (survival.n_permutations + 1) < 1.5 else "="
    tests = f"log-rank p = {survival.p:.2g}, permutation p {sign} {survival.p_permutation:.2g}"
    return f"{finding} ({tests}, {count(survival.table['events'].sum(), 'event')})."


def _shares(found: Result) -> str:
    shares = found.views["share"].sort_values(ascending=False, kind="stable")
    if len(shares) == 1:
        return f"There was one view, {shares.index[0]}, so nothing was fused."
    used = listed(f"{name} {share:.0%}" for name, share in shares[shares > 0].items())
    left_out = shares.index[shares == 0]
    return f"How much each view counted: {used}." + (
        f" Left out: {listed(left_out)}." if len(left_out) else ""
    )
