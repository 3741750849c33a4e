"""Reports as a colleague sees them: in a browser with no network. Each is made once, when first opened."""

import functools
import shutil

import numpy as np
import pandas as pd
import pytest

import viewfuse

MARKUP = "<b>&lt;</b></script>$x$%{y}"
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}


def blobs(rng, groups, widths, ids, spread=4):
    centres = {
        name: rng.normal(scale=spread, size=(groups.max() + 1, width)) for name, width in widths.items()
    }
    return {
        name: pd.DataFrame(means[groups] + rng.normal(size=(len(groups), means.shape[1])), ids).add_prefix(
            name[0]
        )
        for name, means in centres.items()
    }


def cohort(rng):
    """Nested groups, missing views, batches, survival, names, and text that looks like HTML or formulas."""
    groups = np.repeat(np.arange(4), [70, 50, 40, 20])
    ids = pd.Index(["=1+1", MARKUP, 'é, "x"', *(f"P{row:03}" for row in range(3, 180))])
    fine = blobs(rng, groups, {"rna": 12, MARKUP: 6}, ids, 2)
    coarse = blobs(rng, groups // 2, {"rna": 12, MARKUP: 6}, ids, 3)
    site = rng.choice(["Leeds", "<i>Oslo</i>"], len(ids))
    tables = {name: (fine[name] + coarse[name]).add(3.0 * (site == "Leeds"), axis=0) for name in fine}
    for table in tables.values():  # a sample between two groups
        table.iloc[-1] = (table.iloc[0] + table.iloc[-2]) / 2
    tables[MARKUP] = tables[MARKUP].add_prefix("<u>").drop(ids[5::12])
    facts = {
        "site": site,
        MARKUP: rng.choice(["<u>x</u>", "@SUM(A1)", None], len(ids)),
        "age": (rng.normal(50, 8, len(ids)) + 6 * groups).round(1),
        "months": rng.exponential(60 / (1 + groups)).round(1),
        "died": (rng.random(len(ids)) < 0.7).astype(int),
        "kind": np.array(["<s>basal</s>", "luminal A, well differentiated", "luminal B", "normal-like"])[
            groups
        ],
    }
    extras = {"batch": "site", "survival": ("months", "died"), "names": "kind"}
    labels = pd.Series([f"<b>{group}</b>" for group in groups], ids)
    return viewfuse.cluster(tables, 4, labels=labels, metadata=pd.DataFrame(facts, ids), **extras)


def noise(rng):
    return viewfuse.cluster({"a": rng.normal(size=(150, 8))})


def hundred(rng):
    groups = np.repeat(np.arange(100), 12)
    tables = blobs(rng, groups, {"shape": 30, "texture": 30}, [f"leaf{row}" for row in range(1200)], 1)
    return viewfuse.cluster(tables, 100, labels=groups)


def large(rng):
    """100,000 cells with random barcodes, and more facts than the page has room for."""
    groups = rng.choice(12, 100_000, p=np.arange(1, 13) / 78)
    ids = ["".join(letters) + "-1" for letters in rng.choice(list("ACGT"), (len(groups), 20)).tolist()]
    facts = pd.DataFrame(rng.normal(size=(len(ids), 10)), ids).add_prefix("score ")
    facts["donor"] = np.char.add("donor ", (groups // 2).astype(str))
    return viewfuse.cluster(blobs(rng, groups, {"rna": 40, "protein": 20}, ids), 12, metadata=facts)


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def reports(tmp_path_factory):
    """A function from a name to the result and the path of its report."""

    @functools.cache
    def made(name):
        make = {"cohort": cohort, "noise": noise, "hundred": hundred, "large": large}[name]
        result, folder = make(np.random.default_rng(0)), tmp_path_factory.mktemp(name)
        result.write(folder)
        return result, folder / "report.html"

    return made


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    with api.sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which(playwright.chromium.executable_path)
        if not program:
            pytest.skip("there is no Chromium on PATH, and playwright has not installed its own")
        launched = playwright.chromium.launch(executable_path=program)
        yield launched
        launched.close()


def pages(browser, reports):
    """Yield a function that opens a report by name or a page by path. None may log or request anything."""
    contexts, problems = [], []

    @functools.cache
    def opened(name, phone=False):
        address = (reports(name)[1] if isinstance(name, str) else name).as_uri()
        contexts.append(browser.new_context(offline=True, **(PHONE if phone else {})))
        page = contexts[-1].new_page()
        page.on(
            "console", lambda message: message.type in ("error", "warning") and problems.append(message.text)
        )
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "request", lambda sent: sent.url.startswith((address, "data:", "blob:")) or problems.append(sent)
        )
        page.set_default_timeout(20_000)
        page.goto(address)
        page.locator(".plot:visible:not(:has(svg))").first.wait_for(state="detached")
        return page

    yield opened
    for context in contexts:
        context.close()
    assert problems == []


visit = pytest.fixture(pages, name="visit")
read = pytest.fixture(pages, name="read", scope="module")  # for tests that change nothing on the page
