"""What the names of rows, columns and variables tell about their content."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

_SAMPLE = (
    "sample|patient|subject|participant|individual|donor|specimen|case|cell|cell ?line|barcode|animal|mouse|"
    "person|customer|user|product|item|record|respondent|student|observation|obs|probe?and|muestra|paciente"
)
_FEATURE = (
    "gene|feature|probe|probe ?set|protein|transcript|peak|metabolite|otu|asv|variable|marker|mirna|hugo"
)
_KEY = "ids?|identifier|names?|no|nr|num|number|code|key|barcode|symbol"


def _matcher(pattern: str) -> re.Pattern[str]:
    return re.compile(f"^(?:{pattern})$")


SAMPLE_NAME = _matcher(f"(?:{_SAMPLE})s?(?: ?(?:{_KEY}))?")
FEATURE_NAME = _matcher(f"(?:{_FEATURE})s?(?: ?(?:{_KEY}))?|symbol|id ref|ensembl.*|entrez.*")
ID_NAME = _matcher(
    rf"(?:.* )?(?:ids?|identifier|barcode|uuid)|id .*|(?:{_SAMPLE})(?: ?(?:{_KEY}))?|(?:{_FEATURE}) ?id|"
    "samples|obs names|names?|no|nr|key|[eiprs]id|mrn|seqn|u?subjid|accession"
)
BARE_NAME = _matcher("names?")  # of samples, of features or of views
# What pandas, R and spreadsheets call a column of row names or row numbers.
INDEX_NAME = _matcher(r"|unnamed 0(?: 1)?|index|idx|level 0|index level 0|row(?: ?(?:names?|number|no))?")
COUNTER_NAME = _matcher("no|nr")
LABEL_NAME = _matcher(
    r"(?:true |class |ground truth )?(?:labels?|class(?:es)?)|true ?labels?|targets?|clusters?|subtypes?|"
    r"ground ?truth|truth|gt|gnd"
)
DATE_NAME = _matcher(r"(?:.* )?(?:date|datum|fecha|dob|timestamp|datetime)|date .*")
# Columns of numbers that describe a gene, beside the samples of a table that has genes in rows.
LOCUS_NAME = _matcher(r"chr|chrom|chromosome|start|end|stop|position|pos|strand|(?:gene |effective )?length")

_GENERIC = re.compile(
    r"(?:[vxfcd]|var|variable|col|column|feat|feature|attr|dim|pc|comp|component|emb|gene|unnamed)?[\W_]*\d+",
    re.IGNORECASE,
)
_ACCESSION = re.compile(r"ENS[A-Z]+\d|cg\d|rs\d|hsa[-.]|[NX][MPR]_\d|ILMN_|chr\w+[:_-]\d|\d+\w*_at$")
_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_LONGEST = 60
_JUDGED = 200


def means(kind: re.Pattern[str], name: str) -> bool:
    """Say whether ``name`` is of that kind, however it is cased and punctuated: PatientID, patient_id."""
    return len(name) <= _LONGEST and bool(kind.match(_words(name)))


def which_mean(kind: re.Pattern[str], names: Sequence[str]) -> list[int]:
    """Return the positions of the names that are of that kind."""
    return [at for at, name in enumerate(names) if not name[-2:].isdigit() and means(kind, name)]


@lru_cache(maxsize=1 << 16)
def _words(name: str) -> str:
    return _BREAK.sub(" ", name).strip().lower()


def has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))


def are_generic(names: Sequence[str]) -> bool:
    """Say whether names such as V1, V2 or 0, 1 merely number some columns."""
    if not all(map(_GENERIC.fullmatch, names[:_JUDGED])):
        return False
    return max(int(re.sub(r"\D", "", name)[:18]) for name in names[:_JUDGED]) <= len(names) + 1


def are_accessions(names: Sequence[str]) -> bool:
    """Say whether these are the database IDs of genes, probes or variants."""
    return all(map(_ACCESSION.match, names[:_JUDGED]))


def id_pattern(names: Sequence[str]) -> str | None:
    """Return the form that serial codes such as P017, P018 have in common, or None for ordinary names."""
    names = names[:_JUDGED]
    form, n_alike = Counter(re.sub(r"\d+", "9", name) for name in names).most_common(1)[0]
    if "9" in form and n_alike >= 0.9 * len(names):
        return form
    lengths = set(map(len, names))
    return f"{lengths.pop()} characters" if len(lengths) == 1 and len(names) >= 10 else None
