"""Text tables as they are really saved give what the clean table gives, or an error with the cause."""

import bz2
import gzip
import lzma
import unicodedata

import numpy as np
import pandas as pd
import pytest

from viewfuse import InputError
from viewfuse.io import read


@pytest.fixture
def a(base):
    return base[0]["a"]


@pytest.fixture
def save(tmp_path):
    def save(content, name="a.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def only(views):
    (name,) = views.names
    return pd.DataFrame(views.matrices[name], index=views.sample_ids, columns=views.feature_names[name])


def assert_holds(views, table):
    pd.testing.assert_frame_equal(only(views), table.astype(float), check_names=False, check_exact=True)


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def inserted(text, position, line):
    lines = text.splitlines()
    lines.insert(position, line)
    return "\n".join(lines) + "\n"


SAVED_AS = {
    "clean": lambda t: t.to_csv(),
    "semicolons and decimal commas": lambda t: t.to_csv(sep=";", decimal=","),
    "quoted decimal commas": lambda t: t.to_csv(decimal=","),
    "tabs": lambda t: t.to_csv(sep="\t"),
    "tabs and decimal commas": lambda t: t.to_csv(sep="\t", decimal=","),
    "pipes": lambda t: t.to_csv(sep="|"),
    "spaces": lambda t: t.to_csv(sep=" "),
    "spaces and decimal commas": lambda t: t.to_csv(sep=" ", decimal=","),
    "aligned": lambda t: t.to_string(index_names=False),
    "padded": lambda t: t.to_csv().replace(",", " , "),
    "all quoted": lambda t: t.to_csv(quoting=1),
    "byte-order mark": lambda t: t.to_csv().encode("utf-8-sig"),
    "utf-16": lambda t: t.to_csv(sep="\t").encode("utf-16"),
    "crlf": lambda t: t.to_csv(lineterminator="\r\n"),
    "cr": lambda t: t.to_csv(lineterminator="\r"),
    "doubled cr": lambda t: t.to_csv(lineterminator="\r\r\n"),
    "gzip": lambda t: gzip.compress(t.to_csv().encode()),
    "bzip2": lambda t: bz2.compress(t.to_csv().encode(), 1),
    "xz": lambda t: lzma.compress(t.to_csv().encode()),
    "title": lambda t: "Results, March 2024\n\n" + t.to_csv(),
    "padded title": lambda t: "Results" + "," * 10 + "\nVersion,3" + "," * 9 + "\n" + t.to_csv(),
    "many lines of preamble": lambda t: (
        "".join(f"setting {i}: {i} of 300\n" for i in range(300)) + t.to_csv()
    ),
    "comments": lambda t: "# made by run 7, version 2.1\n#\n" + inserted(t.to_csv(), 50, "# second plate"),
    "commented header": lambda t: "# " + t.to_csv(),
    "sep line": lambda t: "sep=;\n" + t.to_csv(sep=";"),
    "groups above the header": lambda t: ",left,,,,,right,,,,\n" + t.to_csv(),
    "empty lines": lambda t: "\n\n" + inserted(t.to_csv(), 30, "") + "\n \n",
    "empty rows": lambda t: inserted(t.to_csv(), 30, "," * 10) + "," * 10,
    "empty columns": lambda t: each_line(t.to_csv(), lambda line: f",,,,{line},,"),
    "delimiter after the data": lambda t: t.to_csv().replace("\n", ",\n").replace(",\n", "\n", 1),
    "delimiter after the header": lambda t: t.to_csv().replace("\n", ",\n", 1),
    "unnamed IDs": lambda t: t.rename_axis(None).to_csv(),
    "R's short header": lambda t: t.to_csv(sep=" ", index_label=False, quoting=2),
    "row numbers before the IDs": lambda t: t.reset_index().to_csv(),
    "row numbers twice": lambda t: t.reset_index().rename_axis("Unnamed: 0").reset_index().to_csv(),
    "IDs last": lambda t: t.assign(code=t.index).to_csv(index=False),
    "footnote": lambda t: t.to_csv() + "\nSource: the lab, 2024\n",
    "padded footnote": lambda t: t.to_csv() + "Exported on 3 May" + "," * 10,
    "repeated header": lambda t: t[:60].to_csv() + t[60:].to_csv(),
    "unicode minus": lambda t: t.to_csv().replace("-", "−"),
    "exponents": lambda t: t.to_csv(float_format="%+.10E"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_dialects(a, save, way):
    assert_holds(read(save(SAVED_AS[way](a), "a")), a)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_survive_the_encoding(a, save, encoding):
    a = a.rename(index={"S119": "Müller–é"}, columns={"a0": "µg/l °C"})
    assert_holds(read(save(a.to_csv().encode(encoding))), a)


def test_an_accent_far_down_a_file(save):
    table = pd.DataFrame({"x": np.arange(120_000) / 7}, index=[*(f"s{i}" for i in range(119_999)), "é"])
    assert_holds(read(save(table.to_csv().encode("cp1252"))), table)


@pytest.mark.parametrize(
    ("sep", "group", "decimal"),
    [(",", ",", "."), (";", ".", ","), (";", "\u00a0", ","), ("\t", " ", ","), (";", "'", ".")],
)
@pytest.mark.parametrize("digits", [0, 2])
def test_thousands_separators(a, save, sep, group, decimal, digits):
    a = (a * 500).round(digits)
    written = a.map(lambda x: f"{x:,.{digits}f}".translate({ord(","): group, ord("."): decimal}))
    told = decimal if (group, digits) == (".", 0) else None  # 3.594 beside 437 could be either
    assert_holds(read(save(written.to_csv(sep=sep)), decimal=told), a)


def test_a_mark_that_may_be_either_is_refused_until_it_is_named(save):
    path = save("id\tx\ty\nA\t1,234\t2,345\nB\t3,456\t4,567\n")
    with pytest.raises(InputError, match=r'"1,234".*decimal='):
        read(path)
    assert only(read(path, decimal=",")).x["A"] == 1.234
    assert only(read(path, decimal=".")).x["A"] == 1234


def test_decorated_numbers(save):
    views = read(save('id,share,price,debt,ok\nA,12.5%,"$1,200.50",(3.5),TRUE\nB,50%,$7,4-,false\n'))
    assert only(views).to_numpy().tolist() == [[0.125, 1200.5, -3.5, 1], [0.5, 7, -4, 0]]


@pytest.mark.parametrize("spelling", ["", "NA", "n/a", "NaN", "null", "None", "#N/A", "-", "?", ".", " NA "])
def test_missing_cells_are_counted(a, save, spelling):
    a.iloc[[0, 7], 2] = np.nan
    views = read(save(a.to_csv(na_rep=spelling)))
    assert_holds(views, a)
    assert any("2 missing cells" in notice for notice in views.notices)


def test_names_that_look_like_something_else_stay_as_written(a, save):
    a = a.rename(
        index={
            "S000": "007",
            "S001": "7",
            "S002": "NA",
            "S003": "1e5",
            "S004": "#5",
            "S005": 'a,"b"',
            "S006": "x" * 999,
        },
        columns={"a0": "NA", "a1": "MARCH1", "a2": "400", "a3": "TRUE", "a4": "two\nlines"},
    )
    assert_holds(read(save(a.to_csv())), a)


def test_unicode_forms_of_an_id_match(base, save):
    a, b = (table.rename(index=lambda name: "é" + name) for table in base[0].values())
    views = read(save(a.to_csv()), save(unicodedata.normalize("NFD", b[::-1].to_csv()), "b.csv"))
    assert list(views.sample_ids) == list(a.index)
    np.testing.assert_array_equal(views.matrices["b"], b)


@pytest.mark.parametrize(
    "names",
    [
        range(10),
        range(1, 11),
        range(400, 420, 2),
        np.linspace(900.5, 1700.25, 10),
        [7157, 672, 1956, 4609, 675, 367, 2099, 5728, 207, 3845],
    ],
)
@pytest.mark.parametrize("corner", ["id", "", "spectrum", None])
def test_numbers_as_column_names(a, save, names, corner):
    a.columns = [str(name) for name in names]
    views = read(save(a.to_csv(index=False) if corner is None else a.rename_axis(corner).to_csv()))
    assert_holds(views, a.set_axis(views.sample_ids) if corner is None else a)


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("width", [1, 2, 10])
def test_no_header(a, save, with_ids, width):
    views = read(save(a.iloc[:, :width].to_csv(header=False, index=with_ids)))
    np.testing.assert_array_equal(views.matrices["a"], a.iloc[:, :width])
    assert views.has_sample_ids == with_ids


def test_the_header_can_be_declared(save):
    path = save("5,3\n1,2\n7,7\n")
    assert len(read(path)) == 3
    assert list(read(path, header=True).feature_names["a"]) == ["5", "3"]


def test_text_and_date_columns_are_left_out_with_a_notice(a, save):
    days = pd.date_range("2024-01-01", periods=120)
    more = a.assign(
        sex=["f", "m"] * 60, seen=days, day=days.strftime("%Y%m%d"), visit_date=45_000 + np.arange(120)
    )
    views = read(save(more.to_csv()))
    assert_holds(views, a)
    assert all(f'"{name}"' in " ".join(views.notices) for name in ("sex", "seen", "day", "visit_date"))


def test_a_column_of_classes_is_never_trained_on(base, a, save):
    views = read(save(a.assign(label=base[1]).to_csv()))
    assert_holds(views, a)
    assert "labels=" in views.notices[0]


def test_words_in_a_table_of_counts_are_features(save):
    counts = np.random.default_rng(0).poisson(0.3, size=(40, 5))
    table = pd.DataFrame(counts, columns=["case", "class", "date", "id", "total"])
    np.testing.assert_array_equal(read(save(table.to_csv(index=False))).matrices["a"], counts)


@pytest.mark.parametrize("corner", ["", "unit", "-"])
def test_a_row_of_units(a, save, corner):
    views = read(save(inserted(a.to_csv(), 1, corner + ",mg/l,%,,kg,1,mm,mm,mm,mm,s")))
    assert_holds(views, a)
    assert "units" in views.notices[0]


@pytest.mark.parametrize(
    "rows", [{"Total": "sum"}, {"": "sum"}, {"Yhteensä": "sum"}, {"Mean": "mean", "SD": "std", "Max": "max"}]
)
def test_rows_of_totals(a, save, rows):
    summary = pd.DataFrame({name: a.agg(statistic).round(3) for name, statistic in rows.items()}).T
    views = read(save(pd.concat([a, summary]).to_csv()))
    assert_holds(views, a)
    assert "totals" in views.notices[0]


def test_a_row_of_totals_without_ids_and_a_column_of_totals(a, save):
    np.testing.assert_array_equal(
        read(save(pd.concat([a, a.sum().to_frame().T]).to_csv(index=False))).matrices["a"], a
    )
    assert_holds(read(save(a.assign(Total=a.sum(axis=1)).to_csv())), a)


def test_a_sample_called_max_is_a_sample(a, save):
    a = a.rename(index={"S119": "Max"})
    assert_holds(read(save(a.to_csv())), a)


def with_cell(table, row, column, value):
    table = table.astype(object)
    table.iloc[row, column] = value
    return table


REFUSED = {
    'line 19 has "oops" in column "a3"': lambda t: with_cell(t, 17, 3, "oops").to_csv(),
    'line 22 has "<0.05" in column "a3"': lambda t: "Title\n\n\n" + with_cell(t, 17, 3, "<0.05").to_csv(),
    'line 1 has "oops" in column "4"': lambda t: with_cell(t, 0, 3, "oops").to_csv(header=False, index=False),
    'line 9 has "oops" in column "a0"': lambda t: with_cell(t, 7, 0, "oops").to_csv(index=False),
    'line 2 has "oops" in column "a0"': lambda t: with_cell(t[["a0"]], 0, 0, "oops").to_csv(),
    'line 7 has "failed" in column "a0"': lambda t: with_cell(t, 5, slice(None), "failed").to_csv(),
    'line 2 has "1,5" in column "other"': lambda t: t.assign(other="1,5").to_csv(),
    'line 2 has "1.5 kg" in column "mass"': lambda t: t.assign(
        mass=[f"{i + 1.5} kg" for i in range(120)]
    ).to_csv(),
    'sample "S017" appears on lines 19 and 94': lambda t: t.rename(index={"S092": "S017"}).to_csv(),
    '"a".*sample "S004" has -inf in column "a2"': lambda t: with_cell(t, 4, 2, -np.inf).to_csv(),
    "line 6 has values but no sample ID": lambda t: t.rename(index={"S004": ""}).to_csv(),
    "line 121 has 8 fields, where the others have 11": lambda t: t.to_csv().rsplit(",", 3)[0],
    "line 4 has 12 fields": lambda t: t.to_csv().replace("S002,", "S002,1,"),
    "line 4 cannot be read.*quotation": lambda t: t.to_csv().replace("S002", '"S002'),
    'line 62 is called "Subtotal"': lambda t: inserted(t.to_csv(), 61, "Subtotal" + ",1.5" * 10),
    'No view has any value for sample "S009"': lambda t: with_cell(t, 9, slice(None), None).to_csv(),
    "a.csv has a header but no rows": lambda t: t[:0].to_csv(),
    "a.csv is empty": lambda t: "\n \n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(a, save, message):
    with pytest.raises(InputError, match=message):
        read(save(REFUSED[message](a)))


def test_a_stray_word_below_the_rows_that_are_sampled(save):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 5)), columns=list("vwxyz"))
    with pytest.raises(InputError, match='line 2902 has "oops" in column "z"'):
        read(save(with_cell(table, 2900, 4, "oops").to_csv()))


def test_columns_can_be_dropped(a, save):
    path = save(with_cell(a, 17, 3, "oops").to_csv())
    assert_holds(read(path, drop="a3, a5"), a.drop(columns=["a3", "a5"]))
    with pytest.raises(InputError, match=r'no column "a55". The nearest is "a5"'):
        read(path, drop=["a3", "a55"])


def test_a_wide_table(save):
    table = pd.DataFrame(np.random.default_rng(0).poisson(3, size=(4, 6000)), index=list("wxyz")).add_prefix(
        "g"
    )
    assert_holds(read(save(table.to_csv(sep="\t"))), table)


@pytest.mark.parametrize("names", [range(3), range(1990, 1993), range(100, 600, 100)])
def test_numbers_as_the_names_of_columns_of_counts(save, names):
    counts = np.random.default_rng(0).poisson(30, size=(26, len(names)))
    table = pd.DataFrame(counts, index=list("abcdefghijklmnopqrstuvwxyz"), columns=list(map(str, names)))
    assert_holds(read(save(table.rename_axis("country").to_csv())), table)


def test_a_first_row_that_may_be_either_is_refused(save):
    rows = np.random.default_rng(0).choice(9999, size=(30, 4), replace=False)
    path = save(with_cell(pd.DataFrame(rows), 0, 0, None).to_csv(index=False, header=False))
    with pytest.raises(InputError, match="header=True or header=False"):
        read(path)
    assert read(path, header=False).matrices["a"].shape == (30, 4)


def test_headers_and_comments_as_numpy_writes_them(a, tmp_path):
    np.savetxt(tmp_path / "a.txt", a, header=" ".join(a.columns))
    assert list(read(tmp_path / "a.txt").feature_names["a"]) == list(a.columns)
    np.savetxt(tmp_path / "a.txt", a.iloc[:, :4].abs().round(), header="my data set")
    assert read(tmp_path / "a.txt").matrices["a"].shape == (120, 4)


def test_a_series_matrix_from_geo(a, save):
    titles = "\t".join(["!Sample_title", *(f"tumour {name}" for name in a.index)])
    table = a.T.rename_axis("ID_REF").to_csv(sep="\t")
    assert_holds(
        read(save(f"!Series_title\tx\n{titles}\n{table}!series_matrix_table_end\n"), transpose=True), a
    )


def test_tables_side_by_side_in_different_orders_are_refused(a, save):
    with pytest.raises(InputError, match="columns 1 and 12, in different orders"):
        read(save(pd.concat([a.reset_index(), a[::-1].reset_index()], axis=1).to_csv(index=False)))


def test_the_first_decimal_comma_comes_late(save):
    start = "id;x;y\n" + "".join(f"S{i};0;1\n" for i in range(1500))
    assert only(read(save(start + "T;1,500;2\n"))).x["T"] == 1.5
    with pytest.raises(InputError, match=r'line 1502 has "1\.5".*decimal='):
        read(save(start + "T;1.5;2\n"))
