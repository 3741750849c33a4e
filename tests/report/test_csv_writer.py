import numpy as np
import pandas as pd
import pytest

from viewfuse.report import tables
from viewfuse.report.tables import write_csv


def written(table, tmp_path):
    write_csv(table, tmp_path / "t.csv")
    return pd.read_csv(tmp_path / "t.csv", dtype=str, keep_default_na=False)


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\tx", " =1", "-1+2", '=A("x",1)'])
def test_formulas_get_an_apostrophe_in_cells_and_header(name, tmp_path):
    table = pd.DataFrame({name: [name]})
    assert written(table, tmp_path).to_dict("list") == {f"'{name}": [f"'{name}"]}
    assert table.iloc[0, 0] == name


@pytest.mark.parametrize("name", ["-3", "+1.5e-3", "-.5", "007", "a=b", "样本", 'a,"b"\nc'])
def test_numbers_and_ordinary_text_are_kept(name, tmp_path):
    assert written(pd.DataFrame({"sample": [name, "x"]}), tmp_path)["sample"].tolist() == [name, "x"]


def test_plain_tables_have_no_quotes_and_missing_is_empty(tmp_path):
    write_csv(pd.DataFrame({"a": ["x", None], "b": [-1, 2], "c": [np.nan, 0.5]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == b"a,b,c\nx,-1,\n,2,0.5\n"


def test_blocks_join_up_and_floats_return_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_CELLS", 20)
    values = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)
    assert np.array_equal(written(pd.DataFrame(values), tmp_path).to_numpy(np.float32), values)
