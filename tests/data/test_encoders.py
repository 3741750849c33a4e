"""Categories, dates and text."""

import json

import numpy as np
import pandas as pd
import pytest

import viewfuse
from viewfuse import InputError
from viewfuse.data import Schema, as_views
from viewfuse.data.kinds import kind_of
from viewfuse.metrics import scores

TOPICS = {
    "English": ("rain sunny forecast storm", "guitar album singer playlist", "table dinner booking menu"),
    "Hindi": ("बारिश धूप मौसम तूफ़ान", "गाना संगीत गायक धुन", "खाना मेज़ भोजन थाली"),
    "Chinese": ("下雨 晴天 天气 暴风", "音乐 歌手 专辑 播放", "餐厅 晚饭 预订 菜单"),
}


def texts(truth, language="English", seed=0):
    rng, space = np.random.default_rng(seed), "" if language == "Chinese" else " "
    return [space.join(rng.choice(TOPICS[language][group].split(), 7)) + "." for group in truth]


@pytest.fixture
def mixed(base):
    return base[0]["a"].assign(
        site=["north", "south", "east"] * 40,
        seen=pd.date_range("2020-01-01", periods=120, freq="7D").strftime("%d/%m/%Y"),
        note=texts(base[1]),
    )


def saved(views):
    return Schema.from_json(json.loads(json.dumps(Schema.of(views).to_json())))


def test_by_default_they_are_facts(mixed):
    views = as_views({"t": mixed})
    assert (views.names, list(views.metadata)) == (["t"], ["site", "seen", "note"])
    assert [kind_of(column) for _, column in views.metadata.items()] == ["category", "date", "text"]
    assert "use=" in views.notices[0]


def test_each_kind_makes_a_view_in_its_own_units(mixed):
    views = as_views({"t": mixed.assign(label="x", code=[f"c{i}" for i in range(120)])}).using(["all"])
    assert views.names == ["t", "t_categories", "t_dates", "t_note"]
    assert list(views.feature_names["t_categories"]) == ["site=east", "site=north", "site=south"]
    assert views.matrices["t_categories"][0].tolist() == [0, 1, 0]
    np.testing.assert_allclose(views.matrices["t_dates"][[0, 52], 0], [2020, 2021], atol=0.01)
    assert views.matrices["t_note"].sum(axis=1).tolist() == [7] * 120
    assert views.without(["site", "note"]).names == ["t", "t_dates"]
    with pytest.raises(InputError, match='nearest is "site"'):
        as_views(mixed, use="sites")


@pytest.mark.parametrize("rows", [slice(None), slice(1, 2)], ids=["all", "one"])
@pytest.mark.parametrize("way", ["frame", "file", "file and schema"])
def test_new_samples_are_encoded_as_the_old_were(mixed, tmp_path, rows, way):
    mixed = mixed.assign(grade=["1", "2", "x"] * 40)
    trained = as_views({"t": mixed}, use="site,seen,note,grade")
    schema, new = saved(trained), mixed[rows].iloc[:, ::-1]
    new = new if way == "file and schema" or len(new) == 1 else new.replace({"grade": {"x": None}})
    new.to_csv(path := tmp_path / "june.csv")
    given = (
        as_views({"june": new})
        if way == "frame"
        else viewfuse.read(path, schema=schema if "schema" in way else None)
    )
    matched, same = schema.match(given), new.grade.notna().to_numpy()
    for name, matrix in trained.matrices.items():
        assert abs(matched.matrices[name][same] - matrix[rows][same]).max() == 0


def test_a_new_category_is_none_of_the_known_ones(mixed):
    schema = saved(as_views({"t": mixed}, use="site"))
    matched = schema.match(as_views({"t": mixed[:3].assign(site=["west", None, "east"])}))
    np.testing.assert_array_equal(matched.matrices["t_categories"], [[0, 0, 0], [np.nan] * 3, [1, 0, 0]])
    assert matched.present[:, 1].tolist() == [True, False, True]
    assert any('"west"' in notice for notice in matched.notices)


def test_the_model_holds_no_sentence_and_no_word_of_one_sample(mixed):
    stock = ["Please call me back about the invoice", "ok", "ok", "fine"] * 30
    table = mixed.assign(note=["Zebulon has rain", *mixed.note[1:]], reply=stock)
    written = json.dumps(Schema.of(as_views(table, use="all")).to_json(), ensure_ascii=False).lower()
    assert '"rain"' in written
    assert not any(part in written for part in ("zebu", "call me back", table.note.iloc[1].lower()))


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%Y%m%d", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT00:00Z"]
)
def test_dates_are_time(tmp_path, form):
    days = pd.date_range("2023-12-20", periods=30, freq="5D")
    pd.DataFrame({"x": np.arange(30) / 7, "seen": days.strftime(form)}).to_csv(
        tmp_path / "t.csv", index=False
    )
    years = viewfuse.read(tmp_path / "t.csv", use="seen").matrices["t_dates"][:, 0]
    np.testing.assert_allclose(years, 2023.967 + 5 * np.arange(30) / 365.2425, atol=0.002)


def test_dates_that_may_be_either_are_refused():
    with pytest.raises(InputError, match="whether the day or the month"):
        as_views(pd.DataFrame({"x": [1, 2], "seen": ["01/02/2024", "03/04/2024"]}), use="seen")


@pytest.mark.parametrize("language", TOPICS)
@pytest.mark.parametrize("seed", range(2))
def test_text_alone_is_clustered_and_placed(base, tmp_path, language, seed):
    truth = base[1]
    for name, draw in (("notes", seed), ("later", seed + 10)):
        pd.DataFrame({"text": texts(truth, language, draw)}, truth.index).to_csv(tmp_path / f"{name}.csv")
    result = viewfuse.cluster(viewfuse.read(tmp_path / "notes.csv"), 3)
    assert scores(truth, result.clusters.cluster)["acc"] > 0.95
    assert (
        result.markers.query("cluster == @result.clusters.cluster.iloc[0] and effect_size > 0").feature.iloc[
            0
        ]
        in TOPICS[language][0]
    )
    result.model.save(tmp_path / "model")
    placed = viewfuse.load(tmp_path / "model").predict(viewfuse.read(tmp_path / "later.csv"))
    assert np.mean(placed == result.clusters.cluster.to_numpy()) > 0.95


def test_forms_of_a_word_are_one_term_named_by_the_commonest():
    table = pd.DataFrame(
        {"text": ["set a reminder now", "my reminder at noon", "remind me at noon", "no"] * 2}
    )
    views = as_views(table.assign(text=table.text + [f" number {i} of many" for i in range(8)]))
    column = list(views.feature_names["view0"]).index("reminder")
    assert views.matrices["view0"].toarray()[:4, column].tolist() == [1, 1, 1, 0]


def test_tables_of_text_are_told_apart_by_their_names(base):
    frames = {it: pd.DataFrame({"text": texts(base[1], it)}) for it in ("English", "Hindi")}
    schema = saved(as_views(frames))
    for name in ("Hindi", "Hindi_june"):
        assert schema.match(as_views({name: frames["Hindi"][:1]}, schema=schema)).present.tolist() == [
            [False, True]
        ]
    with pytest.raises(InputError, match="Cannot tell"):
        schema.match(as_views({"june": frames["Hindi"]}))


def test_sentences_are_never_sample_ids_and_may_span_lines(base, tmp_path):
    notes = [f"{text}\nWell, number {at}, that is all" for at, text in enumerate(texts(base[1]))]
    pd.DataFrame({"review": notes, "stars": base[1].to_numpy() + 0.5}).to_csv(tmp_path / "t.csv", index=False)
    views = viewfuse.read(tmp_path / "t.csv")
    assert not views.has_sample_ids
    assert list(views.metadata.review) == notes


@pytest.mark.parametrize("header", ["text", "id\ttext", "id,text"])
def test_sentences_of_one_length_are_not_cut_at_their_spaces(tmp_path, header):
    start = header.removesuffix("text").replace("id", "d{}")
    lines = [f"{start.format(i)}the fox jumps over {i} or 3 dogs" for i in range(30)]
    (tmp_path / "t.txt").write_text("\n".join([header, *lines]))
    assert "jumps" in viewfuse.read(tmp_path / "t.txt").feature_names["t"]


def test_a_sentence_with_a_bare_comma_is_not_dropped_as_a_footnote(tmp_path):
    (tmp_path / "t.csv").write_text(
        "id,text\nann,rain all day\nbob,sun, then rain\ncy,sun all day\ndee,no rain\n"
    )
    with pytest.raises(InputError, match="line 3 has 3 fields"):
        viewfuse.read(tmp_path / "t.csv")


@pytest.mark.parametrize("seed", range(3))
def test_one_category_does_not_swamp_the_numbers(seed):
    rng = np.random.default_rng(seed)
    truth, sites = rng.integers(3, size=(2, 600))
    table = pd.DataFrame(2.5 * np.eye(3)[truth].repeat(2, axis=1) + rng.normal(size=(600, 6))).add_prefix("m")
    table["site"] = np.array(["north", "south", "east"])[np.where(rng.random(600) < 0.2, truth, sites)]
    found = viewfuse.NeighborFusion(n_clusters=3, random_state=0).fit(as_views(table, use="site")).labels_
    assert scores(truth, found)["acc"] > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_categories_that_agree_sharpen_weak_numbers(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=600)
    table = pd.DataFrame(0.9 * np.eye(3)[truth].repeat(2, axis=1) + rng.normal(size=(600, 6))).add_prefix("m")
    for name in "abcd":
        table[name] = np.array(list("xyz"))[np.where(rng.random(600) < 0.7, truth, rng.integers(3, size=600))]
    assert Schema.of(as_views(table, use="all")).shares == {"view0_categories": 1}
    model = viewfuse.NeighborFusion(n_clusters=3, random_state=0)
    alone, both = (scores(truth, model.fit(as_views(table, use=it)).labels_)["acc"] for it in (None, "all"))
    assert both > alone + 0.1


def test_a_blank_beside_ticks_means_no_unless_the_whole_row_is_blank():
    ticks = pd.DataFrame({"milk": ["x", None, "x"], "tea": ["x", "x", None]}, list("abc"))
    views = as_views({"size": pd.DataFrame({"cm": [1.5, 2, 3, 4]}, list("abcd")), "t": ticks}, use="all")
    assert list(views.feature_names["t"]) == ["milk=x", "tea=x"]
    assert views.matrices["t"][:3].tolist() == [[1, 1], [0, 1], [1, 0]]
    assert views.present[:, 1].tolist() == [True, True, True, False]


def test_a_retyped_category_is_the_known_one_unless_case_tells_levels_apart():
    table = pd.DataFrame(
        {"site": [*["North", "South"] * 3, "north."], "gene": [*["AA", "Aa", "aa"] * 2, "aA"]}
    )
    assert as_views({"t": table}).matrices["t"][-1].tolist() == [1, 0, 0, 0, 0]
