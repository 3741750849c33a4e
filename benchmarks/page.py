"""Time the controls of a report in Chromium: python benchmarks/page.py [report.html].

Without a file, it makes the report of 100,000 synthetic samples. Each time ends at the next frame.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import viewfuse

TIMED = """async () => {
    const { colourBy } = await import("viewfuse/map"), { ids, facts } = await import("viewfuse/samples");
    const $ = (selector) => document.querySelector(selector);
    const box = $("#search");
    const controls = {
        "colour by a fact": () => colourBy(facts[0]?.key ?? "confidence"),
        "colour by a marker": () => colourBy($("optgroup[label=Markers] option")?.value ?? "confidence"),
        "highlight a cluster": () => colourBy("cluster", 0),
        "zoom": () => $("#zoom-in").click(),
        "find a sample": () => Object.assign(box, { value: ids[0] }).dispatchEvent(new Event("input")),
        "sort": () => $("[data-level=cluster] .sort")?.click(),
        "download": () => $("#download").click(),
    };
    const times = {};
    for (const [name, act] of Object.entries(controls)) {
        const start = performance.now();
        await act();
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
        times[name] = (performance.now() - start) / 1000;
    }
    return times;
}"""


def synthetic_report(folder: str) -> Path:
    rng = np.random.default_rng(0)
    groups = rng.integers(12, size=100_000)
    views = {name: 3 * rng.normal(size=(12, 30))[groups] + rng.normal(size=(100_000, 30)) for name in "ab"}
    facts = pd.DataFrame(rng.normal(size=(100_000, 20))).add_prefix("score ")
    viewfuse.cluster(views, 12, metadata=facts).write(folder)
    return Path(folder, "report.html")


with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    path = Path(sys.argv[1]).resolve() if sys.argv[1:] else synthetic_report(scratch)
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.goto(path.as_uri())
    page.locator(".plot:visible:not(:has(svg))").first.wait_for(state="detached")
    print(f"{path.stat().st_size / 1e6:.1f} MB")
    for control, seconds in page.evaluate(TIMED).items():
        print(f"{control:20} {seconds:.2f} s")
