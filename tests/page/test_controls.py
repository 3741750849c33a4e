"""What a reader can do with the page."""

import json
import time
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import viewfuse
from viewfuse.report.plot import CLUSTER_COLOURS, PALE

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect


def map_is(page, title):
    expect(page.locator("#map .plot")).to_have_attribute("aria-label", f"Map of the samples by {title}")


def dot_colours(page):
    return pd.Series(page.locator("#map .plot").evaluate("plot => plot.data[0].marker.color"))


def card(page):
    return dict(
        zip(*(page.locator(f"#sample {tag}").all_text_contents() for tag in ("dt", "dd")), strict=True)
    )


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value


def test_look_up_a_sample(visit, reports, markup):
    page, result = visit("cohort"), reports("cohort")[0]
    page.get_by_label("Find a sample").fill(markup)
    row, shown = result.clusters.iloc[1], card(page)
    assert (shown["sample"], shown["cluster"]) == (markup, f"{row['cluster']} ({row['name']})")
    assert float(shown["confidence"]) == pytest.approx(row["confidence"], abs=0.006)
    assert (shown["site"], float(shown["age"])) == (result.facts["site"][1], result.facts["age"][1])
    assert markup in page.locator("#map .annotation-text").all_text_contents()
    trace = result.figures["map"].data[row["cluster"]]
    place = [[int(along[1])] for along in (trace.x, trace.y)]
    assert page.locator("#map .plot").evaluate("plot => [plot.data[1].x, plot.data[1].y]") == place

    page.get_by_label("Find a sample").fill(" p01")
    expect(page.locator("#matches")).to_contain_text("10 samples match")
    page.locator("#matches").get_by_text("P017").click()
    assert (card(page)["sample"], card(page)["missing views"]) == ("P017", f"lacks {markup}")
    ring = page.locator("#map .scatterlayer .trace").nth(1).locator(".point")
    ring.hover(force=True)
    expect(page.locator("#tip")).to_contain_text("P017")
    box = ring.bounding_box()
    page.get_by_label("Find a sample").fill("<i>nobody")
    expect(page.locator("#sample")).to_contain_text("No sample's ID has “<i>nobody”")
    page.locator("#map .scatterlayer .point").last.click(force=True, position={"x": box["width"] / 4, "y": 4})
    assert card(page)["sample"] == page.get_by_label("Find a sample").input_value()


def test_the_table_of_samples_is_safe_in_a_spreadsheet(visit, reports, markup):
    page, (result, path) = visit("cohort"), reports("cohort")
    file = saved(page, page.get_by_role("button", name="Download the table"))
    table, written = pd.read_csv(file.path()), pd.read_csv(path.with_name("clusters.csv"))
    assert table["sample"][:3].tolist() == ["'=1+1", markup, 'é, "x"']
    pd.testing.assert_frame_equal(table[written.columns], written, check_dtype=False, atol=1e-3)
    assert np.array_equal(table[result.levels.columns], result.levels)
    assert table["age"].tolist() == result.facts["age"].tolist()
    assert set(table[markup].dropna()) == {"<u>x</u>", "'@SUM(A1)"}


def test_colour_by_a_label_a_fact_or_a_marker(visit, reports, markup):
    page, result = visit("cohort"), reports("cohort")[0]
    assert page.locator("#map .annotation").count() == result.n_clusters
    page.get_by_label("Colour by").select_option(label="known label")
    map_is(page, "known label")
    assert page.locator("#map .annotation").count() == 0
    assert page.locator("#map .legendtitletext").text_content() == "known label"
    assert dot_colours(page).value_counts().tolist() == [70, 50, 40, 20]
    assert not dot_colours(page).isin(CLUSTER_COLOURS).any()

    page.get_by_label("Colour by").select_option(label=markup)
    map_is(page, markup)
    assert page.locator("#map .legendtext").all_text_contents() == ["<u>x</u>", "@SUM(A1)", "unknown"]

    named = page.get_by_role("img", name="Effect of").locator("g.ytick").all_text_contents()
    offered = page.locator("optgroup[label=Markers] option").all_text_contents()
    assert {name for name in named if "…" not in name} <= set(offered)
    lacking = next(name for name in offered if markup in name)
    page.get_by_label("Colour by").select_option(label=lacking)
    map_is(page, lacking)
    assert (dot_colours(page) == PALE).sum() == 15  # the samples without that view


def test_a_markers_colours_follow_its_values_even_if_features_share_its_name(visit, tmp_path):
    groups = np.arange(90) % 3
    values = np.random.default_rng(0).normal(size=(90, 4)) + 12 * np.eye(4)[groups]
    result = viewfuse.cluster({"rna": pd.DataFrame(values, columns=["TBCE", "TBCE", "CD4", "CD8"])}, 3)
    result.write(tmp_path)
    page = visit(tmp_path / "report.html")
    read = "async key => (await (await import('viewfuse/samples')).column(key)).values"
    for group in range(3):
        button = page.locator("[data-level=cluster] tbody tr").nth(int(result.assignment.labels[group]))
        shown = page.evaluate(read, button.locator(".list .pick").first.get_attribute("data-colour"))
        assert np.corrcoef(shown, values[:, group])[0, 1] > 0.99


def test_a_choice_anywhere_is_shown_on_the_map(visit, reports):
    page, result = visit("cohort"), reports("cohort")[0]
    button = page.get_by_role("table", name="Survival").locator("[data-only='1']")
    button.click()
    map_is(page, f"cluster, only cluster 1 ({result.names[1]})")
    expect(page.locator("#map")).to_be_in_viewport(ratio=0.8)
    assert (dot_colours(page) != PALE).sum() == result.overview["samples"][1]
    page.get_by_role("button", name="Back to where").click()
    expect(button).to_be_focused()

    page.locator("[data-level=cluster] .list .pick").first.click()
    strongest = result.markers.iloc[0]
    map_is(page, f"{strongest['feature']} ({strongest['view']})")
    grid = page.get_by_role("img", name="Effect of each marker")
    tick = grid.locator("g.ytick text", has_text="(rna)").last
    tick.click()
    map_is(page, tick.text_content())
    grid.locator("g.xtick text").nth(2).click()
    map_is(page, f"cluster, only cluster 2 ({result.names[2]})")
    page.get_by_role("img", name="Heat map").locator(".hm image").nth(1).click(force=True)
    map_is(page, "known label")
    page.locator("#map .legendtoggle").first.click()
    map_is(page, "known label, only known label <b>0</b>")
    page.get_by_role("table", name="Facts").get_by_role("button", name="age").click()
    map_is(page, "age")
    sample = page.get_by_role("table", name="Least certain").locator("[data-row]").first
    sample.click()
    assert card(page)["sample"] == sample.text_content()


def test_switch_between_levels(visit, reports):
    page, result = visit("cohort"), reports("cohort")[0]
    other = next(name for name in result.levels if name != f"k{result.n_clusters}")
    sizes = result.levels[other].value_counts()
    page.get_by_label("Level").first.select_option(other)
    map_is(page, f"cluster (of {len(sizes)})")
    assert dot_colours(page).value_counts().tolist() == sizes.tolist()
    assert page.locator("[data-level]:visible tbody tr").count() == len(sizes)
    bars = page.get_by_role("img", name="How the clusters split").locator(".barlayer .point")
    assert bars.count() == result.levels.nunique().sum()
    bars.nth(int(result.levels.nunique().cumsum()[f"k{result.n_clusters}"]) - 1).click(force=True)
    expect(page.locator("select.level").last).to_have_value("cluster")


def test_zoom_by_button_and_by_mouse(visit):
    page = visit("noise")
    plot = page.locator("#map .plot")

    def span():
        return plot.evaluate("plot => plot.layout.xaxis.range[1] - plot.layout.xaxis.range[0]")

    whole = span()
    page.get_by_label("Zoom in").click()
    assert span() == pytest.approx(whole / 2)
    page.get_by_role("button", name="Whole map").click()
    assert span() == pytest.approx(whole)
    plot.drag_to(plot, source_position={"x": 100, "y": 100}, target_position={"x": 300, "y": 300}, force=True)
    page.get_by_label("Colour by").select_option("confidence")
    map_is(page, "confidence")
    assert span() < whole / 3


def test_tables_sort(visit, reports):
    table, sizes = (
        visit("hundred").get_by_role("table", name="100 clusters"),
        reports("hundred")[0].overview["samples"],
    )
    for ascending in (True, False):
        table.get_by_role("button", name="Samples").click()
        order = table.locator("tbody th").evaluate_all("all => all.map(cell => Number(cell.dataset.sort))")
        assert sizes[order].tolist() == sizes.sort_values(ascending=ascending).tolist()


def test_with_the_keyboard_alone(visit, reports):
    page, result = visit("cohort"), reports("cohort")[0]
    stops = []
    page.evaluate("document.body.append(Object.assign(document.createElement('button'), {id: 'end'}))")
    while not stops or stops[-1] != "end":
        page.keyboard.press("Tab")
        stops.append(
            page.evaluate("(e => e.closest('.plot') ? 'plot' : e.id || e.className)(document.activeElement)")
        )
        assert len(stops) < 80
    assert "plot" not in stops
    assert stops.index("search") + 1 == stops.index("colour") < 15

    page.get_by_label("Colour by").press("ArrowDown")
    map_is(page, "confidence")
    page.get_by_label("Highlight").press("ArrowDown")
    map_is(page, f"confidence, only cluster 0 ({result.names[0]})")
    page.locator("[data-level=cluster] .sort").first.focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    map_is(page, f"cluster, only cluster 1 ({result.names[1]})")
    page.get_by_label("Values: Clusters against site").press("Enter")
    cells = page.locator(".values[open] td").all_inner_texts()
    assert list(map(int, cells)) == result.fact_tables["site"].to_numpy().ravel().tolist()


def test_every_figure_saves_as_svg_under_its_own_name(visit, markup):
    page = visit("cohort")
    page.get_by_label("Colour by").select_option(label=markup)
    map_is(page, markup)
    texts = {}
    for button in page.locator(".save:visible").all():
        file = saved(page, button)
        root = ElementTree.parse(file.path()).getroot()
        assert not [
            each for each in root.iter() if each.get("class", "").startswith(("modebar", "updatemenu"))
        ]
        texts[file.suggested_filename] = {"".join(each.itertext()) for each in root.iterfind(".//{*}text")}
        time.sleep(0.1)  # Chromium drops downloads past ten a second
    assert len(texts) == page.locator(".plot:visible").count()
    assert {"<u>x</u>", "unknown"} <= texts["map-of-the-samples-by-b-lt-b-script-x-y.svg"]
    assert {"Number at risk", "0 (<s>basal</s>)"} <= texts["survival-by-cluster.svg"]
    assert markup in texts["how-well-each-view-alone-tells-a-cluster-apart.svg"]


def test_a_hundred_thousand_samples(visit, reports):
    page, (result, path) = visit("large"), reports("large")
    assert path.stat().st_size < 12e6
    assert page.evaluate("async () => (await import('viewfuse/dots')).placed.length") == 100_000
    left_out = json.loads(page.locator("#samples").text_content())["left_out"]
    expect(page.locator("#holds")).to_contain_text(f"only summaries of {left_out[0]}")
    picture = page.locator("#map .imagelayer image")
    seen = {picture.get_attribute("href") or picture.get_attribute("xlink:href")}
    actions = [
        lambda: page.get_by_label("Colour by").select_option(label="donor"),
        lambda: page.locator("[data-level=cluster] .list .pick").first.click(),
        lambda: page.get_by_label("Highlight").select_option("3"),
        lambda: page.get_by_label("Zoom in").click(),
    ]
    for act in actions:
        before = page.evaluate("document.querySelector('#map .plot').layout.images[0].source.length")
        act()
        page.wait_for_function(
            "n => document.querySelector('#map .plot').layout.images[0].source.length != n", arg=before
        )
        seen.add(picture.get_attribute("href") or picture.get_attribute("xlink:href"))
    assert len(seen) == 1 + len(actions)
    page.get_by_label("Find a sample").fill(result.sample_ids[-1])
    assert card(page)["cluster"] == str(result.assignment.labels[-1])
    table = pd.read_csv(saved(page, page.locator("#download")).path())
    assert table["sample"].tolist() == result.sample_ids.tolist()
    assert b"data:image/png" in saved(page, page.locator("#map .save")).path().read_bytes()
