"""The benchmark's page says who won, and explains its terms."""

from viewfuse.benchmark.page import write_page


def record(method, accuracy, seed):
    scores = {"acc": accuracy, "nmi": 0.9, "purity": accuracy}
    run = {"experiment": "clustering", "dataset": "Hdigit", "method": method, "variant": "", "seed": seed}
    made = {"compact": method == "thcrl", "as_printed": False, "settings": {}, "data": "1f", "version": "1"}
    return {**run, **made, "result": {"scores": scores, "seconds": 2, "cpu_seconds": 2, "hardware": "a CPU"}}


def test_the_winner_and_the_gap_to_the_paper_are_stated(visit, tmp_path):
    accuracies = {"thcrl": (0.97, 0.98), "neighbor": (0.995, 0.995), "joined k-means": (0.7, 0.8)}
    records = [
        record(name, score, seed) for name, each in accuracies.items() for seed, score in enumerate(each)
    ]
    write_page(records, tmp_path / "benchmark.html")
    page = visit(tmp_path / "benchmark.html", phone=True)
    finding = page.locator(".box").inner_text()
    assert "neighbor won, with an ACC of 99.5 and 2.0 points more than thcrl (compact)." in finding
    assert "thcrl (compact) has 97.5, which is 2.2 points below its paper's 99.7." in finding
    assert "The paper's best other method, GCFAggMVC, has 97.3 there." in finding
    header = page.locator("th").all_text_contents()
    assert len(set(header)) == len(header)
    terms = " ".join(page.locator("dt").all_text_contents())
    assert all(
        term in terms for term in ("ACC", "NMI", "purity", "compact", "joined k-means", "thcrl", "seeds")
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 390
