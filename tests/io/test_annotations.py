"""Labels and metadata."""

import numpy as np
import pandas as pd
import pytest
from scipy import io

from viewfuse import InputError
from viewfuse.io import labelled, read, read_metadata


@pytest.fixture
def data(base, tmp_path):
    base[0]["a"].to_csv(tmp_path / "a.csv")
    return tmp_path / "a.csv"


@pytest.fixture
def names(base):
    return base[1].map({0: "T cell", 1: "None", 2: "naïve B cell"})


def shuffled(series):
    return series.sample(frac=1, random_state=0)


SAVED_AS = {
    "header and IDs": lambda y: shuffled(y).to_csv(),
    "no header": lambda y: shuffled(y).to_csv(header=False),
    "no IDs": lambda y: y.to_csv(index=False),
    "no IDs, odd title": lambda y: y.rename("Diagnose").to_csv(index=False),
    "bare": lambda y: y.to_csv(index=False, header=False),
    "IDs second": lambda y: shuffled(y).reset_index().iloc[:, ::-1].to_csv(index=False),
    "row numbers and IDs": lambda y: shuffled(y).reset_index().to_csv(),
    "row numbers alone": lambda y: y.reset_index(drop=True).to_csv(),
    "R": lambda y: shuffled(y).to_csv(sep=" ", index_label=False, quoting=2),
    "semicolons and a title": lambda y: "Diagnoses\n\n" + shuffled(y).to_csv(sep=";") + "\n;\n",
    "tabs": lambda y: shuffled(y).to_csv(sep="\t"),
    "one row": lambda y: ",".join(map(str, y)),
    "two rows": lambda y: shuffled(y).to_frame().T.to_csv(),
    "more samples": lambda y: y.to_csv() + "S999,other\n",
}


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize("coding", ["words", "numbers"])
def test_label_files(base, names, data, tmp_path, way, coding):
    truth = names if coding == "words" else base[1] - 1
    (tmp_path / "y").write_text(SAVED_AS[way](truth), encoding="utf-8")
    assert list(read(data, labels=tmp_path / "y").labels) == list(truth.astype(str))


@pytest.mark.parametrize("suffix", [".npy", ".mat", ".xlsx", ".parquet"])
def test_label_files_of_other_kinds(base, data, tmp_path, suffix):
    truth, path = base[1], tmp_path / f"y{suffix}"
    {
        ".npy": lambda: np.save(path, truth.to_numpy(float)),
        ".mat": lambda: io.savemat(path, {"gt": truth.to_numpy()}),
        ".xlsx": lambda: shuffled(truth).to_excel(path),
        ".parquet": lambda: shuffled(truth).to_frame().to_parquet(path),
    }[suffix]()
    assert list(read(data, labels=path).labels) == list(truth.astype(str))


def test_whole_number_ids_are_not_mistaken_for_row_numbers(base, tmp_path):
    ids = pd.RangeIndex(1, 121, name="patient")
    base[0]["a"].set_axis(ids).to_csv(tmp_path / "a.csv")
    shuffled(base[1].set_axis(ids)).reset_index().set_axis(range(1, 121)).to_csv(tmp_path / "y.csv")
    assert list(read(tmp_path / "a.csv", labels=tmp_path / "y.csv").labels) == list(base[1].astype(str))


def test_samples_without_a_label(base, data, tmp_path):
    truth = base[1].astype(float)
    truth.iloc[5] = np.nan
    truth[1:].to_csv(tmp_path / "y.csv", na_rep="NA")
    views = read(data, labels=tmp_path / "y.csv")
    assert list(views.labels[:7]) == [None, "0", "0", "0", "0", None, "0"]
    assert "No label for 2 samples" in views.notices[-1]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda y: y[1:].to_csv(index=False, header=False), "119 rows.*120 samples"),
        (lambda y: y[1:].to_csv(index=False), "119 rows.*120 samples"),
        (lambda y: y[1:].map("type {}".format).to_csv(index=False), "119 rows.*120 samples"),
        (lambda y: y.rename("{}-01".format).to_csv(), "a suffix.*id_pattern"),
        (lambda y: y.rename({"S001": "S000"}).to_csv(), '"S000" appears'),
        (lambda y: y.to_frame().assign(site="x").to_csv(), '"group", "site".*FILE:COLUMN'),
    ],
)
def test_labels_that_do_not_fit_are_refused(base, data, tmp_path, write, message):
    (tmp_path / "y.csv").write_text(write(base[1]))
    with pytest.raises(InputError, match=message):
        read(data, labels=tmp_path / "y.csv")


def test_a_named_column_is_kept_out_of_the_features(base, data, tmp_path):
    a, truth = base[0]["a"], base[1]
    shuffled(a.assign(group=truth)).to_csv(tmp_path / "b.csv")
    for labels in ("group", f"{tmp_path / 'b.csv'}:group"):
        views = read(data, tmp_path / "b.csv", labels=labels)
        assert list(views.labels) == list(truth.astype(str))
        np.testing.assert_array_equal(views.matrices["b"], a)
    assert list(read(data, labels=f"{tmp_path / 'b.csv'}:group").labels) == list(truth.astype(str))
    with pytest.raises(InputError, match=r'no label file or column "grup". The nearest is "group"'):
        read(tmp_path / "b.csv", labels="grup")


def test_a_label_file_among_the_data_files_is_not_a_view(base, data, tmp_path):
    base[1].to_csv(tmp_path / "y.csv")
    assert read(data, tmp_path / "y.csv", labels=tmp_path / "y.csv").names == ["a"]


def test_labels_for_data_in_memory(base, tmp_path):
    tables, truth = base
    shuffled(truth).to_csv(tmp_path / "y.csv")
    for labels in (truth.to_numpy(), shuffled(truth), truth.to_dict(), tmp_path / "y.csv"):
        assert list(map(int, labelled(tables, labels).labels)) == list(truth)
    views = labelled({**tables, "b": shuffled(tables["b"].assign(group=truth))}, "group")
    assert list(views.labels) == list(truth)
    assert views.matrices["b"].shape == (120, 6)


def test_metadata(base, names, tmp_path):
    facts = pd.DataFrame({"type": names, "age": np.arange(120) / 4, "site": ["01", "02", "NA"] * 40})
    shuffled(facts[1:]).to_csv(tmp_path / "facts.csv", sep=";", decimal=",")
    found = read_metadata(tmp_path / "facts.csv", facts.index)
    assert list(found.index) == list(facts.index)
    assert found.iloc[0].isna().all()
    assert found.iloc[1].tolist() == ["T cell", 0.25, "02"]
    assert found.site.isna().sum() == 41
    pd.testing.assert_frame_equal(read_metadata(shuffled(facts), facts.index), facts, check_names=False)


def test_metadata_for_samples_without_ids(names, tmp_path):
    names.to_frame().assign(age=np.arange(120)[::-1] + 0.5).to_csv(tmp_path / "facts.csv", index=False)
    found = read_metadata(tmp_path / "facts.csv", [str(row) for row in range(120)])
    assert found.iloc[0].tolist() == ["T cell", 119.5]


def test_labels_that_were_not_declared_are_still_not_a_view(base, data, tmp_path):
    base[1].rename("y").to_csv(tmp_path / "y.csv")
    base[1].to_csv(tmp_path / "labels.txt", index=False, header=False)
    np.save(tmp_path / "gt.npy", base[1].to_numpy())
    for name in ("y.csv", "labels.txt", "gt.npy"):
        views = read(data, tmp_path / name)
        assert views.names == ["a"]
        assert name in views.notices[0]


def test_a_label_file_that_is_lacking_or_is_a_whole_view(data, tmp_path):
    with pytest.raises(InputError, match=r"y\.csv does not exist"):
        read(data, labels=str(tmp_path / "y.csv"))
    with pytest.raises(InputError, match="both a view and the label file"):
        read(data, labels=data)
