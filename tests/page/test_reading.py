"""The page on a desk, on a phone and on paper."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from viewfuse.report.plot import CLUSTER_COLOURS, OTHER_COLOURS

# Tick labels that are hidden or touch. Turned ones are as far apart as their anchors, times the sine.
COLLISIONS = """() => [...document.querySelectorAll("g.xtick, g.ytick")].flatMap((tick) => {
    const [a, b] = [tick, tick.nextElementSibling].map((each) => each?.querySelector("text"));
    if (getComputedStyle(a).display === "none") return [["hidden", a.textContent]];
    if (!b || !a.checkVisibility() || tick.classList[0] !== b.parentNode.classList[0]) return [];
    const [p, q] = [a.getBoundingClientRect(), b.getBoundingClientRect()];
    const sine = Math.abs(a.getCTM().b);
    const touch = sine ? Math.abs(a.getCTM().e - b.getCTM().e) * sine < 11
        : Math.min(p.right, q.right) > Math.max(p.left, q.left) && Math.abs(p.top - q.top) < 11;
    return touch ? [[a.textContent, b.textContent]] : [];
})"""
CUT_LEGENDS = """() => [...document.querySelectorAll(".legendtext")].filter((text) => {
    const own = text.getBoundingClientRect();
    const all = text.closest(".legend").querySelector(".bg").getBoundingClientRect();
    const plot = text.closest(".plot").querySelector("svg").getBoundingClientRect();
    return own.bottom > Math.min(all.bottom, plot.bottom) + 1 || own.right > plot.right + 1;
}).map((text) => text.textContent)"""


def contrast(first, second):
    def luminance(rgb):
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (v / 255 for v in rgb)]
        return 0.05 + 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    dark, light = sorted(map(luminance, (first, second)))
    return light / dark


@pytest.mark.parametrize("name", ["cohort", "noise", "hundred"])
def test_the_page_has_pythons_figures_each_with_a_name(read, reports, name):
    page, figures = read(name), reports(name)[0].figures
    names = [plot.get_attribute("aria-label") for plot in page.locator(".plot[role=img]").all()]
    assert len(set(names)) == len(names) == len(figures)
    assert not {"sizes", "stability", "shares", "associations"} & set(figures)  # the tables have these
    assert page.evaluate(COLLISIONS) == page.evaluate(CUT_LEGENDS) == []
    assert ("No real groups" in page.locator("h1").inner_text()) == (name == "noise")


def test_a_cohort_gets_the_figures_of_a_paper(read, reports):
    page, result = read("cohort"), reports("cohort")[0]
    assert {"heatmap", "levels", "survival", "batches", "fact: age", "fact: site"} <= set(result.figures)

    def texts(title, selector="text"):
        return page.get_by_role("img", name=title).locator(selector).all_text_contents()

    assert {"cluster", "known label", "site"} <= set(texts("Heat map", "g.ytick"))
    counts = result.fact_tables["site"].to_numpy().ravel()
    assert sorted(map(int, texts("Clusters against site", ".heatmap-label"))) == sorted(counts)
    at_risk = texts("Survival by cluster", ".textpoint")
    assert (
        list(map(int, at_risk[:: len(at_risk) // result.n_clusters])) == result.overview["samples"].tolist()
    )
    assert f"log-rank p = {result.survival.p:.2g}" in texts("Survival by cluster")
    assert f"after correctionmixing {result.diagnosis.mixing.after:.2f}" in texts("Batches before and after")


def test_names_are_shown_as_typed(read, markup):
    page = read("cohort")
    assert page.locator("main :is(b, i, u, s)").count() == 0
    assert page.get_by_role("table", name="Views").get_by_text(markup, exact=True).count() == 1
    assert {markup, "<b>0</b>", "<u>x</u>"} <= set(page.locator("g.ytick").all_text_contents())
    assert "0 (<s>basal</s>)" in page.locator("#map .legendtext").all_text_contents()


@pytest.mark.parametrize("name", ["cohort", "hundred"])
def test_on_a_phone(visit, name):
    page = visit(name, phone=True)
    assert page.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [390, 390]
    markers = page.locator("[data-level=cluster] .list .pick")
    assert 0 < markers.evaluate_all("all => Math.max(...all.map(e => e.getBoundingClientRect().right))") < 390
    assert page.evaluate(COLLISIONS) == page.evaluate(CUT_LEGENDS) == []

    plot = page.locator("#map .plot")
    plot.scroll_into_view_if_needed()
    state = "plot => [scrollY, plot.layout.xaxis.range, plot.layout.yaxis.range]"
    before, middle = plot.evaluate(state), plot.bounding_box()["y"] + 250
    session = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 6]):
        point = {"x": 150 + 4 * step, "y": middle - 30 * step}
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("start => scrollY > start + 100", arg=before[0])
    assert plot.evaluate(state)[1:] == before[1:]


@pytest.mark.skipif(not shutil.which("pdftohtml"), reason="poppler is not installed")
@pytest.mark.parametrize("name", ["cohort", "hundred"])
def test_in_print(visit, reports, name, tmp_path):
    page, result = visit(name), reports(name)[0]
    page.evaluate("for (const box of document.querySelectorAll('html, .long')) box.scrollTop = 1e6")
    # This listener runs after the page's own, so it sees the figures as they are printed.
    check = f"window.faults = [...({CUT_LEGENDS})(), ...({COLLISIONS})()]"
    page.evaluate(f"addEventListener('beforeprint', () => {{ {check}; }})")
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    assert page.evaluate("faults") == []
    command = ["pdftohtml", "-xml", "-i", "-stdout", "-zoom", "10", "-noroundcoord", tmp_path / "report.pdf"]
    document = ElementTree.fromstring(subprocess.run(command, check=True, capture_output=True).stdout)
    zoom = float(document.find("page").get("width")) / 595.3
    assert min(float(font.get("size")) for font in document.iter("fontspec")) / zoom >= 7.9

    pages = [
        ["".join(text.itertext()).strip() for text in sheet.iter("text")] for sheet in document.iter("page")
    ]
    printed = " ".join(text for sheet in pages for text in sheet)
    sizes = re.findall(r"(\d+) \(\d+\.\d%\)", printed)
    assert sorted(map(int, sizes)) == sorted(result.overview["samples"])
    assert "Save as SVG" not in printed
    headings = set(page.locator("h2, h3, figcaption span").all_text_contents())
    for sheet in document.iter("page"):
        for text in sheet.iter("text"):
            if "".join(text.itertext()).strip() in headings and text.find("b") is not None:
                below = [
                    other for other in sheet.iter("text") if float(other.get("top")) > float(text.get("top"))
                ]
                assert len(below) > 1, "".join(text.itertext())


def test_with_a_hundred_clusters_the_doubtful_one_comes_first_and_every_column_has_a_label(visit, reports):
    page, result = visit("hundred"), reports("hundred")[0]
    first = page.locator("[data-level=cluster] tbody th").first
    assert int(first.get_attribute("data-sort")) == result.overview["stability"].idxmin()
    page.locator("section:has(#section-markers) .parts > summary").last.click()
    grids = page.get_by_role("img", name="Effect of each marker")
    grids.last.locator("svg").first.wait_for()
    assert grids.locator("g.xtick").all_text_contents() == [str(cluster) for cluster in range(100)]


def test_contrast(read):
    assert not set(CLUSTER_COLOURS) & set(OTHER_COLOURS)
    for colour in (*CLUSTER_COLOURS, *OTHER_COLOURS):
        assert contrast(bytes.fromhex(colour[1:]), (255, 255, 255)) >= 3, colour
    inks = "all => [...new Set(all.map(each => getComputedStyle(each).color))]"
    for ink in read("cohort").locator("main *:not(svg *)").evaluate_all(inks):
        if ink != "rgb(255, 255, 255)":  # the tooltip, which is on the colour of the text
            assert contrast(map(int, re.findall(r"\d+", ink)), (241, 247, 251)) >= 4.5, ink
