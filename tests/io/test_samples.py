"""Finding the samples: which column holds the IDs, which way round a table lies, and how tables join."""

import numpy as np
import pandas as pd
import pytest

from viewfuse import InputError
from viewfuse.data import Schema, as_views
from viewfuse.io import read

NUMBERS = np.random.default_rng(1).choice(np.arange(100_000, 999_999), 120, replace=False)


@pytest.fixture
def a(base):
    return base[0]["a"]


@pytest.fixture
def b(base):
    return base[0]["b"]


@pytest.fixture
def read_texts(tmp_path):
    def read_texts(*texts, **options):
        paths = [tmp_path / f"{name}.csv" for name in "abc"[: len(texts)]]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return read(*paths, **options)

    return read_texts


def shuffled(table):
    return table.sample(frac=1, random_state=0)


def assert_views(views, *tables, ids=True):
    if ids:
        assert list(views.sample_ids) == [str(name) for name in tables[0].index]
    for matrix, table in zip(views.matrices.values(), tables, strict=True):
        np.testing.assert_array_equal(matrix, table)


def test_rows_are_joined_by_id(a, b, read_texts):
    views = read_texts(a.to_csv(), shuffled(b).to_csv())
    assert_views(views, a, b)
    assert views.names == ["a", "b"]
    assert views.notices == []


@pytest.mark.parametrize(("n_a", "n_b"), [(100, 100), (63, 63)])
def test_tables_may_lack_samples(a, b, read_texts, n_a, n_b):
    views = read_texts(a[:n_a].to_csv(), b[-n_b:].to_csv())
    assert list(views.sample_ids) == list(a.index)
    assert views.present.sum(axis=0).tolist() == [n_a, n_b]
    np.testing.assert_array_equal(views.matrices["b"][views.present[:, 1]], b[-n_b:])


def test_two_tables_may_be_linked_only_by_a_third(a, b, read_texts):
    assert len(read_texts(a[:50].to_csv(), b[70:].to_csv(), b.add_prefix("c").to_csv())) == 120


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda name: name.lower() if name < "S-060" else name, '"S-000".*"s-000".*letter case'),
        (lambda name: name + "-01A", "a suffix"),
        (lambda name: "lab_" + name, "a prefix"),
        (lambda name: name.replace("-", "_"), "punctuation"),
        (lambda name: name.replace("-0", "-"), "only 20 of 120.*leading zeros"),
        (lambda name: name.replace("S", "P"), 'share no sample IDs.*"S-000".*"P-000"'),
        (lambda name: name if name == "S-007" else name.replace("S", "P"), "only 1 of 120"),
    ],
)
@pytest.mark.parametrize("same_columns", [False, True])
def test_ids_that_fail_to_match_are_refused_with_the_cause(a, b, read_texts, change, cause, same_columns):
    a, b = (
        table.rename(index=lambda name: name.replace("S", "S-")) for table in (a, a if same_columns else b)
    )
    with pytest.raises(InputError, match=cause):
        read_texts(a.to_csv(), b.rename(index=change).to_csv())


def test_one_near_miss_gets_a_notice(a, b, read_texts):
    views = read_texts(a.to_csv(), b.rename(index={"S005": "s005"}).to_csv())
    assert len(views) == 121
    assert "letter case" in views.notices[0]


@pytest.mark.parametrize("title", ["patient", "PatientID", "", "Teilnehmer", None])
@pytest.mark.parametrize("ids", [NUMBERS, np.arange(1, 121), [f"{i * 37:05}" for i in range(120)]])
def test_whole_number_ids_are_not_features(a, b, read_texts, title, ids):
    a, b = (table.set_axis(pd.Index(ids, name=title)) for table in (a, b))
    header = title is not None
    assert_views(read_texts(a.to_csv(header=header), shuffled(b).to_csv(header=header)), a, b)


def test_long_whole_number_ids_keep_every_digit(a, read_texts):
    a.index = pd.Index(10**18 + np.arange(120), name="id")
    assert_views(read_texts(a.to_csv()), a)


@pytest.mark.parametrize("title", ["patient", "Teilnehmer"])
def test_a_repeated_whole_number_id_is_refused(a, b, read_texts, title):
    a, b = (table.set_axis(pd.Index(NUMBERS, name=title)) for table in (a, b))
    with pytest.raises(InputError, match=f'a.csv: sample "{NUMBERS[0]}" appears on lines 2 and 11'):
        read_texts(a.rename(index={NUMBERS[9]: NUMBERS[0]}).to_csv(), b.to_csv())


def test_distinct_whole_numbers_in_a_lone_table_need_a_word_from_the_user(a, read_texts):
    a.index = pd.Index(NUMBERS, name="k")
    with pytest.raises(InputError, match=r'id_column="k".*id_column="none"'):
        read_texts(a.to_csv())
    assert_views(read_texts(a.to_csv(), id_column="k"), a)
    assert_views(read_texts(a.to_csv(), id_column="none"), a.reset_index(), ids=False)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("highest", [5, 200, 1_000_000])
def test_a_first_column_of_counts_is_a_feature(read_texts, header, highest):
    rng = np.random.default_rng(0)
    a, b = (pd.DataFrame(rng.integers(highest, size=(120, width))).add_prefix("m") for width in (10, 6))
    views = read_texts(*(table.to_csv(index=False, header=header) for table in (a, b)))
    assert_views(views, a, b, ids=False)


def test_the_id_column_is_the_one_that_the_tables_share(a, b, read_texts):
    more = a.reset_index().set_axis(pd.Index(NUMBERS, name="aliquot_id"))
    assert_views(read_texts(more.to_csv(), shuffled(b).to_csv()), a, b)


def test_tables_without_ids_match_by_position(a, b, read_texts):
    views = read_texts(a.to_csv(), b.to_csv(index=False))
    assert_views(views, a, b)
    assert "by position" in views.notices[0]
    with pytest.raises(InputError, match=r"a.csv has 120, .*b.csv has 119"):
        read_texts(a.to_csv(index=False), b[1:].to_csv(index=False))
    with pytest.raises(InputError, match=r"no sample IDs in .*c.csv.*different orders"):
        read_texts(a.to_csv(), shuffled(b).to_csv(), b.to_csv(index=False))


def test_an_empty_row_without_ids_holds_a_sample_s_place(a, b, read_texts):
    a.iloc[3], b.iloc[90] = np.nan, np.nan
    views = read_texts(a.to_csv(index=False), b.to_csv(index=False))
    assert_views(views, a, b, ids=False)
    assert np.argwhere(~views.present).tolist() == [[3, 0], [90, 1]]


def test_an_empty_row_that_holds_no_place_is_ignored(a, b, read_texts):
    assert_views(read_texts(a.to_csv(index=False) + "," * 9, b.to_csv(index=False)), a, b, ids=False)


def test_row_numbers_are_ids_only_beside_a_reordering_of_them(a, b, read_texts):
    a, b = a.reset_index(drop=True), b.reset_index(drop=True)
    assert_views(read_texts(a.to_csv(), shuffled(b).to_csv()), a, b)
    assert_views(read_texts(a.to_csv(), b.set_axis(range(1, 121)).to_csv()), a, b)  # pandas beside R
    assert_views(
        read_texts(a.to_csv(), b.set_axis(pd.RangeIndex(1, 121, name="id")).to_csv()), a, b, ids=False
    )
    with pytest.raises(InputError, match="numbers differ"):
        read_texts(a.to_csv(), b[20:].reset_index(drop=True).to_csv())


@pytest.mark.parametrize("corner", ["", "id", "sample", "gene"])
@pytest.mark.parametrize("turned", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("ids", [None, NUMBERS], ids=["text", "numbers"])
def test_samples_in_columns(a, b, read_texts, corner, turned, ids):
    if ids is not None:
        a, b = (table.set_axis(pd.Index(ids, name="id")) for table in (a, b))
    tables = [t.T.rename_axis(corner) if at in turned else t for at, t in enumerate((a, shuffled(b)))]
    views = read_texts(*(table.to_csv() for table in tables))
    assert_views(views, a, b)
    assert list(views.feature_names["b"]) == list(b.columns)
    assert sum("transposed" in notice for notice in views.notices) == len(turned)


def test_columns_about_the_genes_are_not_samples(a, b, read_texts):
    turned = b.T.rename_axis("Geneid")
    for title, values in {"Length": 900, "Description": "kinase", "Entrez_Gene_Id": NUMBERS[:6]}.items():
        turned.insert(0, title, values)
    assert_views(read_texts(a.to_csv(), turned.assign(Total=b.sum()).to_csv()), a, b)


@pytest.mark.parametrize("form", ["V{}", "{}", "f{}"])
def test_generic_headers_are_no_evidence(a, read_texts, form):
    a.columns = [form.format(i + 1) for i in range(10)]
    assert_views(read_texts(a.rename_axis("").to_csv(), shuffled(a).rename_axis("").to_csv()), a, a)
    with pytest.raises(InputError, match="share no sample IDs"):
        read_texts(a[:60].rename_axis("").to_csv(), a[60:].rename_axis("").to_csv())


def test_the_same_features_twice(a, read_texts, base, tmp_path):
    assert_views(read_texts(a.to_csv(), shuffled(a).to_csv()), a, a)
    assert_views(read_texts(a.to_csv(index=False), a.to_csv(index=False)), a, a, ids=False)
    down, across = a.rename_axis(None).to_csv(), a.T.to_csv()
    with pytest.raises(InputError, match=r'share both.*transpose="none".*transpose="all"'):
        read_texts(across, across)
    assert_views(read_texts(down, down, transpose=False), a, a)
    assert_views(read_texts(across, across, transpose=True), a, a)
    base[1].to_csv(tmp_path / "labels.csv")
    assert_views(read_texts(across, across, labels=tmp_path / "labels.csv"), a, a)


def test_a_square_table_of_distances_stays_as_it_is(a, b, read_texts):
    square = pd.DataFrame(np.random.default_rng(0).random((120, 120)), index=a.index, columns=a.index)
    assert_views(read_texts(square.to_csv(), b.to_csv()), square, b)


def test_transposing_by_name(a, b, read_texts):
    texts = a.to_csv(index=False, header=False), b.T.to_csv(index=False, header=False)
    assert_views(read_texts(*texts, transpose="b"), a, b, ids=False)
    with pytest.raises(InputError, match='no view "bb"'):
        read_texts(*texts, transpose="bb")


@pytest.mark.parametrize("n_samples", [1, 2, 120])
@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("numeric", [False, True])
def test_a_model_shows_how_to_read_new_samples(a, b, read_texts, n_samples, turned, numeric):
    if numeric:
        b = b.set_axis(pd.Index(NUMBERS, name="k")).set_axis([str(400 + 5 * i) for i in range(6)], axis=1)
    schema = Schema.of(as_views({"x": a.set_axis(b.index), "y": b}))
    new = b[:n_samples].iloc[:, ::-1]
    views = schema.match(read_texts((new.T if turned else new).to_csv(), schema=schema))
    assert_views(views.select(["y"]), b[:n_samples])


def test_naming_and_picking_views(a, b, tmp_path):
    (tmp_path / "k=1.tsv").write_text(a.to_csv())
    b.to_csv(tmp_path / "b.csv.gz")
    first, second = tmp_path / "k=1.tsv", tmp_path / "b.csv.gz"
    assert read(first, second).names == ["k=1", "b"]
    assert read(f"rna={first}", protein=second, views="protein,rna").names == ["protein", "rna"]
    assert read(first, second, views=["b"]).sources == [first, second]
    with pytest.raises(InputError, match=r'both be the view "b".*NAME=FILE'):
        read(second, second)
    with pytest.raises(InputError, match='nearest is "labels"'):
        read(first, label="group")


@pytest.mark.parametrize("extra", ["", "No.", "seen"])
def test_row_numbers_and_dates_never_join_tables_that_have_ids(a, b, read_texts, extra):
    def written(table):
        values = (
            pd.date_range("2024-01-01", periods=len(table)) if extra == "seen" else range(1, len(table) + 1)
        )
        table = table.reset_index()
        table.insert(3 if extra == "seen" else 0, extra, values)
        return table.to_csv(index=False)

    views = read_texts(written(a[:70]), written(b[50:]))
    assert list(views.sample_ids) == list(a.index)
    assert [matrix.shape[1] for matrix in views.matrices.values()] == [10, 6]
    with pytest.raises(InputError, match="a prefix"):
        read_texts(written(a), written(shuffled(b).rename(index="lab{}".format)))


def test_ids_that_count_from_one_beside_a_column_of_names(a, b, read_texts):
    named, b = (table.set_axis(pd.RangeIndex(1, 121, name="id")) for table in (a.assign(name=a.index), b))
    for other in (b, shuffled(b)):
        assert_views(read_texts(named.to_csv(), other.to_csv()), named.drop(columns="name"), b)
