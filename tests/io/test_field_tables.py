"""Genes in rows, IDs that are written differently, and long tables: as files and as DataFrames."""

import numpy as np
import pandas as pd
import pytest

from viewfuse import InputError
from viewfuse.data import as_views
from viewfuse.errors import on_command_line
from viewfuse.io import read, read_metadata

GENES = (
    "TP53 EGFR ESR1 BRCA1 MYC KRAS PTEN CDH1 AKT1 RB1 NF1 GATA3 FOXA1 ERBB2 MKI67 CCND1 PGR AR VIM KRT5 CD4"
)
GENES = GENES.split()


def counts(rows, columns, corner=None):
    values = np.random.default_rng(len(columns)).poisson(50, (len(rows), len(columns)))
    return pd.DataFrame(values, pd.Index(rows, name=corner), columns)


@pytest.fixture
def files(tmp_path):
    def files(*tables, index=True, **options):
        for name, table in zip("ab", tables, strict=False):
            table.to_csv(tmp_path / f"{name}.csv", index=index)
        return read(*(tmp_path / f"{name}.csv" for name in "ab"[: len(tables)]), **options)

    return files


@pytest.fixture(params=["files", "DataFrames"])
def take(request, files):
    return (
        files
        if request.param == "files"
        else lambda *tables, **_: as_views(dict(zip("ab", tables, strict=False)))
    )


@pytest.mark.parametrize(
    ("corner", "rows", "samples"),
    [
        ("gene_id", list("uvwxyz"), ["liver", "lung", "heart"]),
        ("Gene Symbol", list("uvwxyz"), ["liver", "lung", "heart"]),
        (None, [f"ENSG{i:011}.2" for i in range(6)], ["liver", "lung", "heart"]),
        ("sample", list("uvwxyz"), [f"TCGA-AB-000{i}-01" for i in range(3)]),
        ("sample", GENES, ["PD101a", "PD177a", "PD342a"]),
    ],
)
def test_a_lone_table_of_features_by_samples(take, corner, rows, samples):
    table = counts(rows, samples, corner)
    views = take(table.assign(Length=900, description="kinase"))
    assert (list(views.sample_ids), list(views.feature_names["a"])) == (samples, rows)
    np.testing.assert_array_equal(views.matrices["a"], table.T)
    assert any("transposed" in notice for notice in views.notices)


def test_the_user_can_say_that_genes_are_the_samples(files):
    table = counts(GENES, ["liver", "lung"], "gene_id")
    for option in ({"transpose": "none"}, {"id_column": "gene_id"}):
        assert list(files(table, **option).sample_ids) == GENES


def test_ordinary_tables_with_a_column_called_sample_stay_upright(take):
    assert len(take(counts([f"P{i}" for i in range(30)], GENES, "sample"))) == 30


def test_features_by_samples_beside_samples_by_features(take, base):
    a, b = base[0].values()
    views = take(a.rename_axis(None), b[::-1].T)
    np.testing.assert_array_equal(views.matrices["b"], b)


def test_a_dataframe_whose_genes_are_still_a_column():
    table = counts(GENES, ["liver", "lung"], "gene_id")
    np.testing.assert_array_equal(as_views(table.reset_index()).matrices["view0"], table.T)


@pytest.mark.parametrize("genes", [GENES, [f"gene_{i}" for i in range(40)]], ids=["symbols", "numbered"])
@pytest.mark.parametrize("form", ["TCGA-AB-{:04}-{}", "P{:02}_{}", "donor{}{}"])
def test_the_same_genes_never_join_tables_whose_samples_end_differently(take, files, genes, form):
    a, b = (counts(genes, [form.format(3 * i, end) for i in range(12)]) for end in ("rna", "cnv"))
    with pytest.raises(InputError, match=r"share no sample IDs.*id_pattern=") as refusal:
        take(a, b)
    pattern = str(refusal.value).partition('id_pattern="')[2].removesuffix('".').replace("\\\\", "\\")
    views = files(a, b.iloc[:, ::-1], id_pattern=pattern)
    assert len(views) == 12
    np.testing.assert_array_equal(views.matrices["b"], b.T)


def test_the_pattern_applies_to_labels_and_metadata_too(files, tmp_path):
    a = counts([f"TCGA-AB-000{i}-01A" for i in range(4)], ["x", "y"])
    facts = pd.DataFrame(
        {"type": list("uvuv")}, pd.Index([f"TCGA-AB-000{i}-11" for i in range(4)], name="id")
    )
    facts[::-1].to_csv(tmp_path / "facts.csv")
    views = files(a, id_pattern="TCGA-..-....", labels=tmp_path / "facts.csv")
    assert (views.sample_ids[0], list(views.labels)) == ("TCGA-AB-0000", list("uvuv"))
    assert list(read_metadata(tmp_path / "facts.csv", views.sample_ids, views.id_pattern).type) == list(
        "uvuv"
    )
    for pattern, message in {
        "TCGA-..": "would be one",
        r"GSM\d+": "no part of",
        "(": "not a regular",
    }.items():
        with pytest.raises(InputError, match=message):
            files(a, id_pattern=pattern)


@pytest.mark.parametrize("change", [str.lower, lambda name: "X" + name.replace("-", ".")], ids=["case", "R"])
@pytest.mark.parametrize("turned", [False, True])
def test_ids_that_differ_by_case_or_dots_are_joined(take, base, change, turned):
    a, b = (table.rename(index="7-{}".format) for table in base[0].values())
    other = b[::-1].rename(index=change)
    views = take(a, other.T if turned else other)
    assert list(views.sample_ids) == list(a.index)
    np.testing.assert_array_equal(views.matrices["b"], b)
    assert any("only in letter case or in dots" in notice for notice in views.notices)


def test_they_are_not_joined_unless_that_is_one_to_one(take, base):
    a, b = base[0].values()
    with pytest.raises(InputError, match="letter case"):
        take(a.rename(index={"S001": "s000"}), b.rename(index=str.lower))


@pytest.mark.parametrize(
    "summaries", [["__no_feature", "__ambiguous"], ["no_feature", "ambiguous"], ["N_unmapped"]]
)
def test_summaries_of_counting_tools_are_left_out(take, summaries):
    views = take(counts([*(f"ENSG{i:011}" for i in range(9)), *summaries], ["liver", "lung", "heart"]))
    assert views.matrices["a"].shape == (3, 9)
    assert any(summaries[0] in notice for notice in views.notices)


def test_a_column_of_classes_or_totals_is_no_measurement(take, base):
    a = base[0]["a"]
    views = take(a.assign(label=base[1], Total=a.sum(axis=1), visit_id=np.arange(120) % 7))
    np.testing.assert_array_equal(views.matrices["a"], a)
    assert views.metadata.label.tolist() == base[1].tolist()


@pytest.fixture
def long(base):
    parts = [
        it.melt(ignore_index=False, var_name="feature").assign(view=name) for name, it in base[0].items()
    ]
    table = pd.concat(parts).assign(group=base[1].map("g{}".format)).rename_axis("sample").reset_index()
    return table[["sample", "group", "feature", "view", "value"]]


def test_a_long_table_is_pivoted_into_views(take, files, base, long):
    views = take(long.drop(index=1), index=False)
    assert views.names == ["a", "b"]
    expected = base[0]["a"].loc[views.sample_ids]
    expected.loc["S001", "a0"] = np.nan
    np.testing.assert_array_equal(views.matrices["a"], expected)
    picked = files(long.replace({"view": {"b": "protein"}}), index=False, views="protein", labels="group")
    np.testing.assert_array_equal(picked.matrices["protein"], base[0]["b"])
    assert list(picked.labels) == [f"g{group}" for group in base[1]]
    with pytest.raises(InputError, match='second value for sample "S000" and "a0"'):
        take(pd.concat([long, long[:1]], ignore_index=True), index=False)


def test_a_long_table_under_other_names_is_refused_as_one(files, long):
    with pytest.raises(InputError, match="If it is a long table"):
        files(long.rename(columns={"feature": "test", "value": "result"}), index=False)


def test_metadata_and_labels_with_samples_in_columns(files, base, tmp_path):
    a, truth = base[0]["a"], base[1].map("type {}".format)
    facts = pd.DataFrame({"site": ["x", "y"] * 60, "age": np.arange(120) / 2, "kind": truth})
    for write in (pd.DataFrame.to_csv, pd.DataFrame.to_excel):
        write(facts[::-1].T, path := tmp_path / ("f.csv" if write is pd.DataFrame.to_csv else "f.xlsx"))
        pd.testing.assert_frame_equal(read_metadata(path, a.index), facts, check_names=False)
        assert list(files(a, labels=f"{path}:kind").labels) == list(truth)
    pd.testing.assert_frame_equal(read_metadata(facts.T, a.index), facts, check_names=False)


@pytest.mark.parametrize(("sep", "mark"), [(",", "."), ("\t", "."), (";", "."), ("\t", ","), (";", ",")])
def test_a_mark_with_three_digits_beside_whole_numbers_is_ambiguous(tmp_path, sep, mark):
    path = tmp_path / "a.csv"
    text = "id;x;y\n" + "".join(f"A{i};3{mark}594;12\nB{i};437;5\n" for i in range(40))
    path.write_text(text.replace(";", sep))
    with pytest.raises(InputError, match=f'"3{mark}594".*decimals or thousands'):
        read(path)
    assert read(path, decimal="," if mark == "." else ".").matrices["a"][0, 0] == 3594
    for proof in ("0.412", "1234.567"):
        path.write_text(f"{text}C;{proof.replace('.', mark)};1\n".replace(";", sep))
        assert read(path).matrices["a"][0, 0] == 3.594


def test_advice_is_worded_for_the_command_line_there(files):
    token = on_command_line.set(True)
    try:
        assert "say --transpose none" in files(counts(GENES, ["liver", "lung"], "gene")).notices[0]
    finally:
        on_command_line.reset(token)


def test_a_number_for_each_gene_does_not_pass_for_sample_ids(files):
    table = counts(GENES, ["A1", "B2", "C3"], "Gene Symbol")
    table.insert(0, "Locus ID", 31 * np.arange(len(GENES)))
    assert list(files(table).sample_ids) == ["A1", "B2", "C3"]


def test_grams_of_protein_are_not_the_names_of_proteins(files):
    table = pd.DataFrame({"protein": [3, 120, 41, 17, 95, 8, 66, 150, 29], "fat": np.arange(9) / 4})
    np.testing.assert_array_equal(files(table, index=False).matrices["a"], table)


def test_files_that_each_count_one_sample(tmp_path):
    table = counts([*(f"ENSG{i:011}" for i in range(9)), "__no_feature"], ["liver", "lung", "heart"])
    for name in table:
        table[name].to_csv(tmp_path / f"{name}.counts", sep="\t", header=False)
    views = read(*(tmp_path / f"{name}.counts" for name in table))
    assert list(views.sample_ids) == list(table)
    np.testing.assert_array_equal(views.matrices["counts"], table[:-1].T)
