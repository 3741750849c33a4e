"""What a benchmark's table comes to, in words: who won on each set, and how each method met its paper."""

from typing import Any

import pandas as pd


def findings(table: pd.DataFrame) -> list[tuple[str, str]]:
    """Return each set's name and finding, from one experiment's rows of `summarise`. ACC decides."""
    table = table.assign(name=[_name(row) for row in table.itertuples()], acc=table["acc"].round(1))
    found = []
    for (dataset, _), rows in table.groupby(["dataset", "data"], sort=False):
        against = map(_against_paper, rows.dropna(subset="acc_published").itertuples())
        ranked = rows.sort_values("acc", ascending=False, kind="stable")
        found.append((dataset, " ".join([_winner(ranked), *against])))
    return found


def _name(row: Any) -> str:
    details = ", ".join(filter(None, [row.size, row.variant, row.settings]))
    return f"{row.method} ({details})" if details else row.method


def _winner(ranked: pd.DataFrame) -> str:
    best, *others = ranked.itertuples()
    if not others:
        return f"Only {best.name} was run, with an ACC of {best.acc:.1f}."
    if tied := [other.name for other in others if other.acc == best.acc]:
        return f"{best.name} tied with {' and '.join(tied)}, at an ACC of {best.acc:.1f}."
    lead = best.acc - others[0].acc
    doubt = ", which is within the spread over seeds" if lead < ranked["acc_sd"].head(2).max() else ""
    return (
        f"{best.name} won, with an ACC of {best.acc:.1f}, {lead:.1f} points ahead of {others[0].name}{doubt}."
    )


def _against_paper(row: Any) -> str:
    published = round(row.acc_published, 1)
    gap = row.acc - published
    side = f"{abs(gap):.1f} points {'above' if gap > 0 else 'below'}" if gap else "level with"
    return f"At {row.acc:.1f}, {row.name} is {side} its paper's {published:.1f}."
