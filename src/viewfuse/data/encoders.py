"""Categories, dates and text as numbers. An encoder is fitted once, and saved with the model."""

import math
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from viewfuse.data.checks import Matrix
from viewfuse.data.kinds import Kind, as_years, cells_of, is_unspaced, kind_of, n_words, words_of
from viewfuse.data.limits import require_memory
from viewfuse.data.shares import share_of
from viewfuse.data.wording import quote, some
from viewfuse.errors import InputError

# What only one sample has relates it to no other, and may well identify it. So it is not kept.
_LEAST_SAMPLES = 2
_MOST_LEVELS = 200
_MOST_TERMS = 30_000
# Longer values may be sentences, of which a model holds only the first words and a checksum.
_LONGEST_LEVEL_WORDS = 3
_LONGEST_TERM = 30
_SHORTEST_STEM, _WORDS_PER_LETTER = 4, 8


@dataclass(frozen=True)
class Encoder:
    """Makes one view of a table's categories, of its dates, or of one column of text.

    Attributes
    ----------
    table : str
        The name of the table that had the columns.
    terms : dict of str to list of str
        For each column its categories or its words. For dates, "day" or "month" if that came first.
    stem : int
        How many of their first letters words must share to be one term.
    share : float
        How much the view counts, beside 1 for a view of numbers.
    """

    kind: Kind
    table: str
    terms: dict[str, list[str]] = field(default_factory=dict)
    stem: int = 0
    share: float = 1.0

    @classmethod
    def fit(cls, kind: Kind, table: str, columns: Mapping[str, pd.Series]) -> Self:
        """Learn the terms of each column. A column in which nothing recurs or nothing varies is left out."""
        terms = {}
        for name, column in columns.items():
            codes, values = cells_of(column)
            counts = np.bincount(codes[codes >= 0], minlength=len(values))
            if len(values) + (kind == "category" and (codes < 0).any()) < 2:
                continue
            if kind == "date":
                terms[name] = [order] if (order := as_years(column, _column(table, name))[1]) else []
            elif kind == "category" and (levels := _commonest(_levels(values), counts, _MOST_LEVELS)):
                terms[name] = levels
            elif kind == "text":
                words, stem = _vocabulary(values, counts)
                return cls(kind, table, {name: words} if words else {}, stem)
        return cls(kind, table, terms)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Rebuild an encoder from ``dataclasses.asdict``."""
        terms = {name: list(terms) for name, terms in data["terms"].items()}
        encoder = cls(data["kind"], data["table"], terms, int(data["stem"]), float(data["share"]))
        texts = [encoder.table, *(term for terms in encoder.terms.values() for term in terms)]
        if encoder.kind not in RECIPES or not all(isinstance(text, str) for text in texts):
            raise InputError("The description of the model's views is damaged.")
        return encoder

    @property
    def features(self) -> list[str]:
        """The names of the encoded columns, as markers show them."""
        if self.kind == "date":
            return [f"{name} (year)" for name in self.terms]
        is_text = self.kind == "text"
        return [term if is_text else f"{name}={term}" for name, terms in self.terms.items() for term in terms]

    def weighed(self, encoded: Matrix, others: Iterable[Matrix]) -> Self:
        """Return the encoder with the share that its view earns beside ``others``."""
        if not isinstance(encoded, np.ndarray):  # text
            return self
        widths = [1 if self.kind == "date" else len(terms) for terms in self.terms.values()]
        return replace(self, share=share_of(encoded, widths, others))

    def transform(
        self, columns: Mapping[str, pd.Series], n_rows: int
    ) -> tuple[Matrix, np.ndarray, list[str]]:
        """Return the encoded rows, which of them have anything in the columns, and notices.

        A column that is not given is a gap throughout. A new category is none of the known ones.
        """
        if self.kind == "text":
            ((name, terms),) = self.terms.items()
            codes, values = cells_of(columns[name])
            texts, found = _terms(values)
            places = pc.index_in(_stems(found, self.stem), _stems(terms, self.stem)).fill_null(-1).to_numpy()
            counts = _counts(texts[places >= 0], places[places >= 0], (len(values) + 1, len(terms)))
            return counts[codes], codes >= 0, []
        require_memory(8 * n_rows * len(self.features), f"Encoding the columns of {quote(self.table)}")
        blocks, notices, has = [], [], np.zeros(n_rows, bool)
        for name, terms in self.terms.items():
            column = columns.get(name, pd.Series([None] * n_rows))
            if self.kind == "date":
                blocks.append(as_years(column, _column(self.table, name), *terms)[0][:, None])
                has |= ~np.isnan(blocks[-1][:, 0])
                continue
            codes, values = cells_of(column)
            has |= codes >= 0
            places = _places(terms, _levels(values))
            block = (np.append(places, -1)[codes, None] == np.arange(len(terms))).astype(np.float32)
            if len(terms) > 1 or name not in columns:  # beside a lone level, such as a tick, a blank means no
                block[codes < 0] = np.nan
            blocks.append(block)
            if len(new := values[places < 0]):
                notices.append(
                    f"{_column(self.table, name)}: took {some(_levels(new))} as none of its known categories."
                )
        matrix = np.hstack(blocks)
        matrix[~has] = np.nan
        return matrix, has, notices

    def without(self, columns: Collection[str]) -> Self:
        return replace(self, terms={name: terms for name, terms in self.terms.items() if name not in columns})


# The preparation that each kind of encoded view calls for.
RECIPES = {"category": "indicators", "date": "center", "text": "tfidf"}


def fit_encoders(table: str, columns: pd.DataFrame, taken: Collection[str]) -> dict[str, Encoder]:
    """Return the encoders of some columns of a table, by the names of their views, which avoid ``taken``."""
    groups: dict[tuple[Kind, str], dict[str, pd.Series]] = {}
    for name, column in columns.items():
        kind = kind_of(column)
        groups.setdefault((kind, {"category": "categories", "date": "dates"}.get(kind, name)), {})[name] = (
            column
        )
    fitted = {
        part: it for (kind, part), group in groups.items() if (it := Encoder.fit(kind, table, group)).terms
    }
    encoders: dict[str, Encoder] = {}
    for part, encoder in fitted.items():
        name = table if len(fitted) == 1 and table not in taken else f"{table}_{part}"
        while name in taken:
            name += "_"
        encoders[name] = encoder
    return encoders


def _column(table: str, name: str) -> str:
    return f"Column {quote(name)} of {quote(table)}"


def _levels(values: np.ndarray) -> np.ndarray:
    levels = values.copy()
    for at in np.flatnonzero(n_words(values) > _LONGEST_LEVEL_WORDS):
        start = " ".join(values[at].split()[:2]) if " " in values[at] else values[at][:3]
        levels[at] = f"{start[:_LONGEST_TERM]}… #{zlib.crc32(values[at].encode()):08x}"
    return levels


def _places(terms: list[str], levels: np.ndarray) -> np.ndarray:
    """Return each level's position among the terms, or else that of the one term that it is retyped from."""
    plain = [pd.Index(x, dtype=object).str.casefold().str.rstrip(".") for x in (terms, levels)]
    lone = np.flatnonzero(~plain[0].duplicated(keep=False))
    places = pd.Index(terms).get_indexer(levels)
    return np.where(places >= 0, places, np.append(lone, -1)[plain[0][lone].get_indexer(plain[1])])


def _commonest(terms: np.ndarray, counts: np.ndarray, most: int) -> list[str]:
    """Return the terms that most samples have. Sorted, they keep no trace of their order in the data."""
    ranked = sorted(
        (-count, term) for term, count in zip(terms, counts.tolist(), strict=True) if count >= _LEAST_SAMPLES
    )
    return sorted({term for _, term in ranked[:most]})


def _vocabulary(texts: np.ndarray, n_samples: np.ndarray) -> tuple[list[str], int]:
    """Return the commonest word of each stem that recurs, and the length of the stems.

    A stem is a word's first letters, which joins "remind" and "reminders" in any language. The more
    different words there are, the more letters it takes to tell the unrelated ones apart.
    """
    owners, found = _terms(texts)
    codes, words = pd.factorize(found.to_numpy(zero_copy_only=False))
    length = max(_SHORTEST_STEM, math.ceil(math.log(len(words) + 1, _WORDS_PER_LETTER)))
    of_word, stems = pd.factorize(_stems(words, length).to_numpy(zero_copy_only=False))
    word_counts = n_samples @ _counts(owners, codes, (len(texts), len(words))).sign()
    stem_counts = n_samples @ _counts(owners, of_word[codes], (len(texts), len(stems))).sign()
    ranked = pd.DataFrame({"stem": of_word, "rarity": -word_counts, "word": words})
    best = ranked.sort_values(["stem", "rarity", "word"]).drop_duplicates("stem")
    names = np.where(-best.rarity >= _LEAST_SAMPLES, best.word, stems)
    return _commonest(names, stem_counts, _MOST_TERMS), length


def _stems(words: Any, length: int) -> pa.Array:
    words = pa.array(words, pa.string())
    return pc.if_else(is_unspaced(words), words, pc.utf8_slice_codeunits(words, 0, length))


def _terms(texts: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """Return every term of some texts, after the position of its text.

    Terms are words and, in scripts without spaces, also pairs of characters.
    """
    lists = words_of(texts)
    owners, found = pc.list_parent_indices(lists).to_numpy(), lists.flatten()
    unspaced = is_unspaced(found)
    firsts = np.flatnonzero(unspaced[:-1] & unspaced[1:] & (owners[:-1] == owners[1:]))
    pairs = pc.binary_join_element_wise(found.take(firsts), found.take(firsts + 1), "")
    owners, found = np.concatenate([owners, owners[firsts]]), pa.concat_arrays([found, pairs])
    lengths = pc.utf8_length(found).to_numpy()
    kept = (lengths > 0) & (lengths <= _LONGEST_TERM)
    return owners[kept], found.filter(kept)


def _counts(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.coo_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape).tocsr()
