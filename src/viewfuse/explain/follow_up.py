"""Times and events as clinical tables code them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from viewfuse.data.ids import as_text
from viewfuse.data.wording import count, quote, some
from viewfuse.errors import InputError, option

_WORDS = {
    1: "1 true t yes y event dead death deceased died expired relapse relapsed recurrence recurred "
    "progression progressed",
    0: "0 false f no n none no-event censored censor alive living survived disease-free diseasefree "
    "progression-free no-recurrence no-relapse no-progression",
}
_CODES = {word: code for code, words in _WORDS.items() for word in words.split()}
_YES_OR_NO = re.compile(r"[01]|t(rue)?|f(alse)?|y(es)?|no?")
_UNKNOWN = re.compile(r"|\[.*\]|na|n/a|nan|'?-+|unknown|not-(available|applicable|reported)")
# Under such a name, some tables write 1 for the event and others 1 for its absence.
_NAMED_FOR_NO_EVENT = re.compile(r"cens|alive|living|survived", re.IGNORECASE)


@dataclass(frozen=True)
class FollowUp:
    """Each sample's time, and 1 if it ended in the event or 0 if it was censored. NaN is unknown."""

    times: np.ndarray
    events: np.ndarray
    time_name: str
    event_name: str

    @property
    def known(self) -> np.ndarray:
        """A mask of the samples that have both."""
        return ~np.isnan(self.times + self.events)

    @property
    def notices(self) -> list[str]:
        """What the user should know about how the columns were read."""
        lacking = int((~self.known).sum())
        return [f"Survival leaves out {count(lacking, 'sample')} with no time or no event."] * bool(lacking)

    @classmethod
    def read(cls, times: Sequence[pd.Series], event: pd.Series) -> "FollowUp":
        """Read named columns that are indexed by sample ID, refusing what is ambiguous.

        Of several times, such as those of death and of the last visit, each sample takes its latest.
        """
        names = " or ".join(str(column.name) for column in times)
        found = cls(
            np.fmax.reduce([_times(column) for column in times]), _events(event), names, str(event.name)
        )
        if not (found.events[found.known] == 1).any():
            raise InputError(
                f"No sample has both a time in {quote(names)} and an event in {quote(event.name)}, so there "
                "is no survival to compare."
            )
        lacking = pd.Series(np.isnan(found.times)).groupby(found.events).mean()
        if lacking.max() - lacking.min() > 0.5:
            raise InputError(
                f"{quote(names)} is empty for {lacking.max():.0%} of the samples "
                f"{'with' if lacking.idxmax() else 'without'} an event, and leaving those out would bias the "
                "curves. If their times are in another column, name both, as in "
                f"{option('survival', 'days_to_death,days_to_last_followup,vital_status')}."
            )
        return found


def _words(column: pd.Series) -> pd.Series:
    """Return the cells that are not empty or unknown, in one spelling."""
    column = column.dropna()
    words = pd.Series(as_text(column), column.index, object).str.strip().str.lower()
    words = words.str.replace(r"[\s_]+", "-", regex=True).str.replace(r"\.0+$", "", regex=True)
    return words[~words.str.fullmatch(_UNKNOWN).astype(bool)]


def _times(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    cells = column.dropna() if column.dtype.kind in "iuf" else _words(column)
    times = pd.to_numeric(cells, errors="coerce").astype(float)
    if len(wrong := times.index[~(np.isfinite(times) & (times >= 0))]):
        raise InputError(
            f"Sample {quote(wrong[0])} has {quote(column[wrong[0]])} in column {quote(column.name)}, but a "
            "survival time is a number from 0 up. Correct or empty that cell, and name the time first."
        )
    return times.reindex(column.index).to_numpy()


def _events(column: pd.Series) -> np.ndarray:
    rows, values = pd.factorize(column)
    words = _words(spellings := pd.Series(values))
    codes = {word: _code(word) for word in words.unique()}
    if None in codes.values():
        raise InputError(
            f"Cannot tell which values of {quote(column.name)} mean that the event happened: it holds "
            f"{some(as_text(spellings[words.index]))}. Write 1 for the event and 0 for a censored "
            'sample, or "Dead" and "Alive", and name the time first.'
        )
    if _NAMED_FOR_NO_EVENT.search(str(column.name)) and all(map(_YES_OR_NO.fullmatch, codes)):
        raise InputError(
            f"In a column named {quote(column.name)}, 1 or yes may mean the event or its absence. Give a "
            'column with a name such as "event", in which it means that the event happened.'
        )
    return words.map(codes).reindex(rows).to_numpy(float)


def _code(word: str) -> int | None:
    if coded := re.fullmatch(r"([01])-?:-?(.*)", word):  # cBioPortal's "1:DECEASED"
        return int(coded[1]) if _CODES.get(coded[2], int(coded[1])) == int(coded[1]) else None
    return _CODES.get(word)
