"""What a benchmark's table comes to, in words: who won on each set, and how each method met its paper."""

from typing import Any

import pandas as pd

from viewfuse.benchmark.tables import with_competitors


def findings(rows: pd.DataFrame) -> list[str]:
    """Return sentences on the rows of `summarise` for one experiment and one set. ACC decides."""
    rivals = [
        f"The paper's best other method, {rival.method}, has {rival.acc_published:.1f} there."
        for rival in with_competitors(rows, 1).iloc[len(rows) :].itertuples()
    ]
    rows = rows.assign(name=[_name(row) for row in rows.itertuples()], acc=rows["acc"].round(1))
    against = map(_against_paper, rows.dropna(subset="acc_published").itertuples())
    return [_winner(rows.sort_values("acc", ascending=False, kind="stable")), *against, *rivals]


def _name(row: Any) -> str:
    details = ", ".join(filter(None, [row.preset, row.size, row.variant, row.settings]))
    return f"{row.method} ({details})" if details else row.method


def _winner(ranked: pd.DataFrame) -> str:
    best, *others = ranked.itertuples()
    if not others:
        return f"Only {best.name} was run, with an ACC of {best.acc:.1f}."
    if tied := [other.name for other in others if other.acc == best.acc]:
        return f"{best.name} tied with {' and '.join(tied)}, at an ACC of {best.acc:.1f}."
    lead = best.acc - others[0].acc
    doubt = ", which is within the spread over seeds" if lead < ranked["acc_sd"].head(2).max() else ""
    margin = f"{lead:.1f} points more than {others[0].name}{doubt}"
    return f"{best.name} won, with an ACC of {best.acc:.1f} and {margin}."


def _against_paper(row: Any) -> str:
    published = round(row.acc_published, 1)
    gap = row.acc - published
    side = f"{abs(gap):.1f} points {'above' if gap > 0 else 'below'}" if gap else "level with"
    return f"{row.name} has {row.acc:.1f}, which is {side} its paper's {published:.1f}."
