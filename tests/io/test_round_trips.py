"""Random views, written in random dialects, are read back the same."""

import gzip

import numpy as np
import pandas as pd
import pytest

from viewfuse.io import read


def random_table(rng, ids, name):
    shape = (len(ids), rng.integers(1, 15))
    values = [
        rng.normal(size=shape) * 10.0 ** rng.integers(-8, 9),
        rng.normal(size=shape).round(2),
        rng.poisson(rng.choice([0.5, 20, 3000]), size=shape),
    ][rng.integers(3)]
    columns = [
        rng.choice(["{}_{}", "{} é{}", "{}, {}", "{}|{}", "{};{}"]).format(name, i) for i in range(shape[1])
    ]
    table = pd.DataFrame(values, index=ids, columns=columns)
    gaps = rng.random(shape) < rng.choice([0, 0.1])
    gaps[:, 0] = False
    return table.mask(gaps)


def write(rng, table, path, turned):
    table = table.sample(frac=1, random_state=rng)
    sep = rng.choice(list(",;\t| "))
    text = (table.T if turned else table).to_csv(
        sep=sep,
        decimal=rng.choice(list(".,")),
        na_rep=rng.choice(["NA", "NaN", "#N/A", "NA" if sep == " " else ""]),
        quoting=int(rng.integers(2)),
        index_label=rng.choice([False, "sample", None]) if sep != " " else False,
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    text = rng.choice(["", "# exported, 2024-05-01\n", "\n"]) + text + rng.choice(["", "\n\n"])
    content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    path.write_bytes(gzip.compress(content) if rng.random() < 0.2 else content)


@pytest.mark.parametrize("seed", range(100))
def test_round_trip(tmp_path, seed):
    rng = np.random.default_rng(seed)
    form = rng.choice(["S{}", "{:05}", "{}", "Patient {}", "TCGA-{:04}-01A", "ü{}"])
    ids = [form.format(number) for number in rng.choice(5000, rng.integers(12, 60), replace=False)]
    tables = {name: random_table(rng, ids[: len(ids) - rng.integers(3)], name) for name in "abc"}
    for name, table in tables.items():
        write(rng, table, tmp_path / name, turned=name != "a" and rng.random() < 0.3)

    views = read(*(tmp_path / name for name in rng.permutation(list(tables))))

    for name, table in tables.items():
        found = pd.DataFrame(views.matrices[name], index=views.sample_ids, columns=views.feature_names[name])
        found = found[views.present[:, views.names.index(name)]]
        pd.testing.assert_frame_equal(found.sort_index(), table.astype(float).sort_index(), check_exact=True)
