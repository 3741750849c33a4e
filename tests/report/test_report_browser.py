"""The report as a colleague sees it: in a browser with no network."""

import shutil

import pandas as pd
import pytest

import viewfuse

MARKUP = "<b>&lt;</b></script>$x$%{y}"


@pytest.fixture
def page():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    with api.sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which(playwright.chromium.executable_path)
        if not program:
            pytest.skip("there is no Chromium on PATH, and playwright has not installed its own")
        browser = playwright.chromium.launch(executable_path=program)
        yield browser.new_context(offline=True).new_page()
        browser.close()


def test_every_figure_is_drawn_and_names_are_shown_as_typed(page, base, tmp_path):
    tables, truth = base
    tables = {MARKUP: tables["a"], "b": tables["b"].add_prefix("<i>").iloc[5:]}
    result = viewfuse.cluster(
        {name: table.rename(lambda sample: sample + MARKUP) for name, table in tables.items()},
        labels=[f"{group}{MARKUP}" for group in truth],
        metadata=pd.DataFrame({MARKUP: ["<u>x</u>", "<br>", None] * 40, "age": range(120)}),
    )
    result.write(tmp_path)
    problems, requests = [], []
    page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: requests.append(request.url))
    address = (tmp_path / "report.html").as_uri()
    page.goto(address)

    assert page.locator(".plot").count() == len(result.figures) == 10
    for plot in page.locator(".plot").all():
        plot.locator(".cartesianlayer").locator(".point, .js-line, image").first.wait_for(state="attached")
    assert page.locator("main b, main i, main u").count() == 0
    assert page.locator("td", has_text=MARKUP).count() > 15
    ticks = {text.strip() for text in page.locator(".ytick").all_text_contents()}
    assert {MARKUP, f"0{MARKUP}"} <= ticks
    assert any(tick.startswith("<i>b") for tick in ticks)

    chart = page.locator(".plot").first
    assert chart.locator(".scatterlayer .point").count() == 120
    chart.locator(".updatemenu-header").click()
    chart.locator(".updatemenu-dropdown-button", has_text=f"Colour by {MARKUP}").click()
    chart.locator(".legendtext", has_text="<u>x</u>").wait_for()
    assert chart.locator(".scatterlayer .point").count() == 120
    chart.locator(".updatemenu-dropdown-button").first.wait_for(state="detached")  # it may cover the point
    chart.locator(".scatterlayer .point").first.hover(force=True)
    assert f"{MARKUP}cluster" in chart.locator(".hovertext").text_content()

    assert problems == []
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [address]
