import re
import shlex
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_demo_and_every_command_of_the_tutorial(viewfuse, monkeypatch):
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", TUTORIAL.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    lines = [line for kind, code in blocks if kind == "sh" for line in code.replace("\\\n", "").splitlines()]
    assert lines[0] == "viewfuse demo"

    demo = viewfuse("demo")
    scores = dict(re.findall(r"^(top alone|bottom alone|both, fused) +([\d.]+)", demo.out, re.MULTILINE))
    assert (
        float(scores["both, fused"]) > max(float(scores["top alone"]), float(scores["bottom alone"])) + 0.05
    )
    assert "  viewfuse cluster viewfuse-demo" in demo.out
    assert Path(re.search(r"open (\S+) in a browser.\n$", demo.out)[1]).is_file()

    for line in lines[1:]:
        if line.startswith("cd "):
            monkeypatch.chdir(shlex.split(line)[1])
        else:
            outcome = viewfuse(line.removeprefix("viewfuse "))
            assert outcome.status == 0, (line, outcome.err)
    names = {}
    exec("\n".join(code for kind, code in blocks if kind == "python"), names)
    assert names["result"].scores["acc"] > 0.7
