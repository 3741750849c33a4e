"""Text formats that declare their layout: GEO, GCT, cBioPortal, MaxQuant, featureCounts and ARFF."""

import gzip

import numpy as np
import pytest

from viewfuse import InputError
from viewfuse.io import read, read_metadata


@pytest.fixture
def save(tmp_path):
    def save(text, name="data.txt"):
        content = text.replace(" | ", "\t").encode()
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return tmp_path / name

    return save


def assert_view(views, ids, features, rows):
    (name,) = views.names
    assert (list(views.sample_ids), list(views.feature_names[name])) == (ids, features)
    np.testing.assert_array_equal(views.matrices[name], rows)


GEO = """!Series_title | "Two tumours, and a control"

!Sample_title | "first" | "second" | "third"
!Sample_geo_accession | "GSM1" | "GSM2" | "GSM3"
!Sample_characteristics_ch1 | "tissue: tumour" | "tissue: tumour" | "age: 70"
!Sample_characteristics_ch1 | "age: 41" | "" | "tissue: normal"
!Sample_contact_email | "a@example.org" | "b@example.org" | "c@example.org"
!series_matrix_table_begin
"ID_REF" | "GSM1" | "GSM2" | "GSM3"
7001 | 1.594 | 2 | 3
7002 | 4 | null | 6
!series_matrix_table_end
"""


@pytest.mark.parametrize("name", ["GSE1_series_matrix.txt.gz", "plain"])
def test_geo(save, name):
    views = read(save(GEO, name), labels="tissue")
    assert_view(views, ["GSM1", "GSM2", "GSM3"], ["7001", "7002"], [[1.594, 4], [2, np.nan], [3, 6]])
    assert list(views.labels) == ["tumour", "tumour", "normal"]
    assert list(views.metadata) == ["title", "tissue", "age"]
    np.testing.assert_array_equal(views.metadata.age, [41, np.nan, 70])


def test_geo_without_values_serves_as_metadata(save):
    path = save("".join(line for line in GEO.splitlines(True) if not line.startswith("700")))
    with pytest.raises(InputError, match=r"table is empty.*supplementary"):
        read(path)
    assert read_metadata(path, ["GSM3", "GSM1"]).tissue.tolist() == ["normal", "tumour"]
    assert read_metadata(path, ["third", "first"]).age.tolist() == [70, 41]


GCT = {
    "1.2": "#1.2\n2 | 3\nName | Description | a | b | c\nTP53 | 17 | 1 | 2 | 3\nEGFR | na | 4 |  | 6\n",
    "1.2, padded": "#1.2 |  |  |  | \n2 | 3 |  |  | \nName | Description | a | b | c\nTP53 | x | 1 | 2 | 3\n"
    "EGFR |  | 4 |  | 6\n |  |  |  | \n",
    "1.3": "#1.3\n2 | 3 | 2 | 2\nid | entrez | chr | a | b | c\ndose | na | na | 10 | -666 | 0.5\n"
    "site | na | na | x | y | x\nTP53 | 7157 | 17 | 1 | 2 | 3\nEGFR | 1956 | 7 | 4 | NaN | 6\n",
    "1.3, bare": "#1.3\n2 | 3 | 0 | 0\nid | a | b | c\nTP53 | 1 | 2 | 3\nEGFR | 4 | NaN | 6\n",
}


@pytest.mark.parametrize("version", GCT)
def test_gct(save, version):
    views = read(save(GCT[version]))
    assert_view(views, list("abc"), ["TP53", "EGFR"], [[1, 4], [2, np.nan], [3, 6]])
    if version == "1.3":
        np.testing.assert_array_equal(views.metadata.dose, [10, np.nan, 0.5])
        assert list(read(save(GCT[version]), labels="site", drop="b").labels) == ["x", "x"]
    assert list(read(save(GCT[version]), transpose="none").sample_ids) == ["TP53", "EGFR"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GEO[: GEO.index("7002")], "cut short"),
        (GEO[: GEO.index('"ID_REF"')], "cut short"),
        (GEO.replace("| 6", "| six"), 'line 11 has "six" in column "GSM3"'),
        (GCT["1.2"].replace("2 | 3\nName", "9 | 3\nName"), "declares 9 rows and 3 samples.* 2 and 3"),
        ("Hugo_Symbol | Tumor_Sample_Barcode | Start_Position\nTP53 | a | 5\n", "lists mutations"),
        ("@relation r\n@attribute x real\n@attribute y real\n@data\n1,2\n3,4,5\n", "line 6 has 3 fields"),
    ],
    ids=range(6),
)
def test_files_that_break_their_own_rules(save, text, message):
    with pytest.raises(InputError, match=message):
        read(save(text))


@pytest.mark.parametrize(
    ("corner", "first", "second", "names"),
    [
        ("Hugo_Symbol | Entrez_Gene_Id", "TP53 | 7157", " | 1956", ["TP53", "1956"]),
        ("Hugo_Symbol", "TP53", "EGFR", ["TP53", "EGFR"]),
        ("Entrez_Gene_Id", "7157", "1956", ["7157", "1956"]),
        ("Composite.Element.REF", "TP53|p53", "EGFR|EGFR", ["TP53|p53", "EGFR|EGFR"]),
    ],
)
def test_cbioportal_profiles(save, corner, first, second, names):
    views = read(save(f"{corner} | a | b | c\n{first} | 1.5 | 2 | 3\n{second} | 4 | NA | 6\n"))
    assert_view(views, list("abc"), names, [[1.5, 4], [2, np.nan], [3, 6]])


CLINICAL = """#Patient | Sample | Subtype | Grade | Months
#Patient | Sample | Subtype | Grade | Months
#STRING | STRING | STRING | STRING | NUMBER
#1 | 1 | 1 | 1 | 1
PATIENT_ID | SAMPLE_ID | SUBTYPE | GRADE | OS_MONTHS
P1 | P1-01 | basal | 1 | 3.5
P2 | P2-01 | luminal | 2 | [Not Available]
P3 | P3-01 | basal | X | 12
P4 | P4-01 | luminal | 2 | 7
"""


def test_cbioportal_clinical_tables_are_labels_metadata_or_a_view(save):
    path, ids = save(CLINICAL, "clinical.txt"), ["P1-01", "P2-01", "P3-01", "P4-01"]
    views = read(path)
    assert (list(views.sample_ids), list(views.feature_names["clinical"])) == (ids, ["OS_MONTHS"])
    assert views.empty.tolist() == [False, True, False, False]
    assert "SUBTYPE=basal" in read(path, use="all").feature_names["clinical_categories"]
    profile = save("Hugo_Symbol | P3-01 | P2-01 | P1-01\nTP53 | 1 | 2 | 3\n")
    assert list(read(profile, labels=f"{path}:SUBTYPE").labels) == ["basal", "luminal", "basal"]
    np.testing.assert_array_equal(read_metadata(path, ["P3", "P2"]).OS_MONTHS, [12, np.nan])


def test_cbioportal_long_tables(save):
    lines = (
        f"{gene} | {at} | {it} | {at - len(it)} | "
        for at, gene in enumerate(["TP53", "EGFR"])
        for it in ("a", "bb")
    )
    views = read(save("Hugo_Symbol | Entrez_Gene_Id | Sample_Id | Value | cbp_driver\n" + "\n".join(lines)))
    assert_view(views, ["a", "bb"], ["TP53", "EGFR"], [[-1, 0], [-2, -1]])


@pytest.mark.parametrize("contaminant", ["Potential contaminant", "Contaminant"])
@pytest.mark.parametrize(
    ("columns", "ids"),
    [
        ("Intensity a | Intensity b | LFQ intensity a | LFQ intensity b", ["a", "b"]),
        ("Intensity | iBAQ peptides | Intensity a | Intensity b", ["a", "b"]),
        (" | ".join(f"Reporter intensity corrected {it}" for it in ("1", "2", "1 x", "2 x")), ["1 x", "2 x"]),
    ],
)
def test_maxquant(save, contaminant, columns, ids):
    text = f"""Majority protein IDs | Peptides | {columns} | Reverse | {contaminant} | id | MS IDs
P1;P9 | 4 | 9 | 9 | 100 | 0 |  |  | 0 | {"1;" * 100_000}
REV__P2 | 1 | 9 | 9 | 5 | 5 | + |  | 1 | 2
P3;CON__P3 | 1 | 9 | 9 | 5 | 5 |  | + | 2 | 3
P4 | 7 | 9 | 9 | 300 | 400 |  |  | 3 | 4;5
"""
    assert_view(read(save(text)), ids, ["P1", "P4"], [[100, 300], [np.nan, 400]])
    if "LFQ" in columns:
        assert_view(read(save(text), layer="Intensity"), ids, ["P1", "P4"], [[9, 9], [9, 9]])


def test_an_excerpt_of_maxquant_needs_only_its_protein_ids(save):
    text = (
        "Protein IDs | Gene names | LFQ intensity x | LFQ intensity y\nP1;P9 | A | 100 | 0\nP4 | B | 3 | 4\n"
    )
    assert_view(read(save(text)), ["x", "y"], ["P1", "P4"], [[100, 3], [np.nan, 4]])


def test_a_soft_family_file_is_refused_as_one(save):
    with pytest.raises(InputError, match="Download the series matrix"):
        read(save("^DATABASE = GeoMiame\n!Database_name = GEO\n^SERIES = GSE1\n^SAMPLE = GSM1\nA | 1\n"))


@pytest.mark.parametrize("comment", ['# Program:featureCounts v2.0.1; Command:"featureCounts" "-a"\n', ""])
@pytest.mark.parametrize("extra", ["", "gene_name | "])
@pytest.mark.parametrize("files", ["/x/a.bam | /x/b.sorted.bam", "a/Aligned.out.bam | b/Aligned.out.bam"])
def test_featurecounts(save, comment, extra, files):
    text = f"""{comment}Geneid | Chr | Start | End | Strand | Length | {extra}{files}
7157 | 17 | 100 | 200 | + | 101 | {extra}0 | 5
1956 | 7;7 | 1;50 | 20;70 | -;- | 41 | {extra}12 | 7
"""
    assert_view(read(save(text)), ["a", "b"], ["7157", "1956"], [[0, 12], [5, 7]])


ARFF = """% A comment, with commas
@RELATION 'my data'
@ATTRIBUTE 'petal width' NUMERIC
@attribute count integer
@attribute colour {1, 2}
@attribute note string
@attribute kind {'not ripe', ripe}
@DATA
"""


@pytest.mark.parametrize(
    "rows",
    [
        "1.5,0,1,'it\\'s, fine',ripe\n% between\n\n?, 3, 2, \"x\", 'not ripe', {2}\n",
        "{0 1.5, 3 'it\\'s, fine', 4 ripe}\n{0 ?, 1 3, 2 2, 3 x}\n",
    ],
    ids=["dense", "sparse"],
)
def test_arff(save, rows):
    views = read(save(ARFF + rows))
    assert_view(views, ["0", "1"], ["petal width", "count"], [[1.5, 0], [np.nan, 3]])
    assert list(views.labels) == ["ripe", "not ripe"]
    assert views.metadata[["colour", "note"]].to_numpy().tolist() == [["1", "it's, fine"], ["2", "x"]]


def test_the_class_of_an_arff_file_may_come_first(save):
    views = read(save("@relation wine\n@attribute class {1,2}\n@attribute ash real\n@data\n1,.5\n2,.7\n"))
    assert_view(views, ["0", "1"], ["ash"], [[0.5], [0.7]])
    assert list(views.labels) == ["1", "2"]
