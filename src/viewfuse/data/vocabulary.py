"""What the names of rows, columns and variables tell about their content."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

_SAMPLE = (
    "sample|patient|subject|participant|individual|donor|specimen|case|cell|cell ?line|barcode|animal|mouse|"
    "person|customer|user|product|item|record|respondent|student|observation|obs|probe?and|muestra|paciente"
)
_FEATURE = (
    "gene|feature|probe|probe ?set|protein|transcript|peak|metabolite|otu|asv|variable|marker|mi ?rna|hugo|"
    "cpg|analyte|taxon|protein group|hgnc|entrez gene"
)
_KEY = "ids?|identifier|names?|no|nr|num|number|code|key|barcode|symbol"


def _matcher(pattern: str) -> re.Pattern[str]:
    return re.compile(f"^(?:{pattern})$")


SAMPLE_NAME = _matcher(f"(?:{_SAMPLE})s?(?: ?(?:{_KEY}))?")
FEATURE_NAME = _matcher(
    f"(?:{_FEATURE})s?(?: ?(?:{_KEY}))?|symbol|id ref|ensembl.*|entrez.*|composite element ref|ilmn ?id"
)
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
LOCUS_NAME = _matcher(
    "chr|chrom|chromosome|start|end|stop|position|pos|strand|width|(?:gene |effective )?length|locus id"
)
# The columns of a long table, beside those of the sample and the feature.
VALUE_NAME = _matcher("values?|counts?|expression|abundance|intensity|measurement")
VIEW_NAME = _matcher("(?:view|assay|modality|omics?|block|layer|data ?type)(?: (?:name|id))?")
_KINDS = (SAMPLE_NAME, FEATURE_NAME, ID_NAME, LABEL_NAME, DATE_NAME, LOCUS_NAME, VALUE_NAME, VIEW_NAME)
_ANY_KIND = re.compile("|".join(kind.pattern for kind in _KINDS))
# The rows that HTSeq, STAR and HUMAnN add below or above the genes.
COUNTING_SUMMARY = re.compile(
    r"(?:X?__)?(?:no_feature|too_low_aQual|not_aligned|alignment_not_unique)|X?__ambiguous(?:\[.*)?|"
    "N_(?:unmapped|multimapping|noFeature|ambiguous)|UNMAPPED|UNINTEGRATED"
)

# Beside words, "none" or "-" may be a class of its own. Beside numbers it can only mean a gap.
MISSING_TEXT = [
    *("", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#na", "#nv", "\\n", "?", "missing"),
    *(f"[not {word}]" for word in ("available", "applicable", "evaluated")),  # as TCGA's clinical tables say
    *("[unknown]", "[discrepancy]", "[pending]", "[completed]"),
]
MISSING_NUMBER = [*MISSING_TEXT, "none", "nil", "-nan", "#null!", ".", "..", "-", "--", "---", "–", "—"]

_GENERIC = re.compile(
    r"(?:[vxfcd]|var|variable|col|column|feat|feature|attr|dim|pc|comp|component|emb|gene|unnamed)?[\W_]*\d+",
    re.IGNORECASE,
)
_ACCESSION = re.compile(
    r"ENS[A-Z]+\d|cg\d{8}|rs\d|(?:hsa|mmu)[-.]|MIMAT\d|[NX][MPR]_\d|ILMN_|chr\w+[:_-]\d|[\w/-]+_at$|"
    r"FBgn\d|WBGene\d|AT[1-5]G\d{5}"
)
_SAMPLE_ACCESSION = re.compile(
    r"(?:TCGA|GTEX|TARGET|ACH)[-.]\w|GSM\d|[SED]R[RSX]\d{5}|SAM[NED]\w?\d{5}|(?:\w+[_.])?[ACGT]{12,}(?![A-Z])"
)
_SYMBOL = re.compile(r"[A-Z][A-Za-z0-9.-]{1,14}(?:\|.*)?")
_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_LONGEST = 60
_JUDGED = 200


def means(kind: re.Pattern[str], name: str) -> bool:
    """Say whether ``name`` is of that kind, however it is cased and punctuated: PatientID, patient_id."""
    return len(name) <= _LONGEST and bool(kind.match(_words(name)))


def which_mean(kind: re.Pattern[str], names: Sequence[str]) -> list[int]:
    """Return the positions of the names that are of that kind, which is one of ``_KINDS``."""
    return [at for at in _meaningful(tuple(names)) if means(kind, names[at])]


@lru_cache(maxsize=4)
def _meaningful(names: tuple[str, ...]) -> list[int]:
    """Return the positions of the names of any kind. Among 50,000 genes that is worth finding only once."""
    return [at for at, name in enumerate(names) if not name[-2:].isdigit() and means(_ANY_KIND, name)]


def about_features(titles: Sequence[str]) -> list[int]:
    """Return the columns of numbers that describe the features, in a table whose samples are columns."""
    return sorted({*which_mean(LOCUS_NAME, titles), *which_mean(FEATURE_NAME, titles)})


@lru_cache(maxsize=1 << 16)
def _words(name: str) -> str:
    return _BREAK.sub(" ", name).strip().lower()


def has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))


def are_generic(names: Sequence[str]) -> bool:
    """Say whether names such as V1, V2 or 0, 1 merely number some columns."""
    if not len(names) or not all(map(_GENERIC.fullmatch, names[:_JUDGED])):
        return False
    return max(int(re.sub(r"\D", "", name)[:18]) for name in names[:_JUDGED]) <= len(names) + 1


def are_accessions(names: Sequence[str]) -> bool:
    """Say whether these are the database IDs of genes, probes or variants."""
    return _mostly(_ACCESSION.match, names)


def are_sample_accessions(names: Sequence[str]) -> bool:
    """Say whether these are the barcodes of cells, or the IDs that archives give to samples."""
    return _mostly(_SAMPLE_ACCESSION.match, names)


def are_gene_symbols(names: Sequence[str]) -> bool:
    """Say whether names are like TP53, ESR1 and EGFR: short, of many families, and often numbered."""
    judged = _spread(names)
    families = {re.sub(r"\d.*", "", name) for name in judged}
    is_varied = len(families) >= 15 and sum(map(has_digit, judged)) > len(judged) / 4
    return is_varied and _mostly(_SYMBOL.fullmatch, names) and id_pattern(names) is None


def is_named_as_labels(name: str) -> bool:
    """Say whether a variable's or column's name is one of those customary for labels."""
    field = name.rpartition(".")[2]
    return field.lower() in ("y", "y0", "ys", "y_true", "truey", "gts") or means(LABEL_NAME, field)


def _spread(names: Sequence[str]) -> Sequence[str]:
    return names[:: max(1, len(names) // _JUDGED)]


def _mostly(test: Callable[[str], object], names: Sequence[str]) -> bool:
    """Say whether most names pass, allowing for spike-ins, controls and rows of totals."""
    judged = _spread(names)
    return sum(bool(test(name)) for name in judged) > 0.6 * len(judged)


def id_pattern(names: Sequence[str]) -> str | None:
    """Return the form that serial codes such as P017, P018 have in common, or None for ordinary names."""
    if not len(names := names[:_JUDGED]):
        return None
    form, n_alike = Counter(re.sub(r"\d+", "9", name) for name in names).most_common(1)[0]
    if "9" in form and n_alike >= 0.9 * len(names):
        return form
    lengths = set(map(len, names))
    return f"{lengths.pop()} characters" if len(lengths) == 1 and len(names) >= 10 else None
