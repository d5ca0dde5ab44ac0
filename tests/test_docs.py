"""Each page's `sh` and `python` blocks run in order in an empty folder, and the site builds."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from plotly.graph_objects import Figure

from scripts.build_site import WORKED_EXAMPLES
from scripts.examples import BLOCK, pictured, run_blocks

ROOT = Path(__file__).parents[1]
EXAMPLES = {
    page.relative_to(ROOT).as_posix(): text
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    if BLOCK.search(text := page.read_text(encoding="utf-8"))
}


@pytest.mark.sweep
@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = run_blocks(EXAMPLES[page], page)
    for file, shown in pictured(EXAMPLES[page], results).items():
        assert isinstance(shown, Figure), f"the block above {file} ends with no figure"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("```sh\nfalse | cat\ntrue\n```", subprocess.CalledProcessError),
        ("```sh\nnearkin views absent.csv\ntrue\n```", subprocess.CalledProcessError),
        ("```python\nzero = 0\n```\n\n```python\n1 / zero\n```", ZeroDivisionError),
    ],
    ids=["sh", "nearkin", "python"],
)
def test_a_broken_example_is_noticed(text, error, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error):
        run_blocks(text, "a page")


def test_every_link_leads_to_a_file_and_its_heading():
    broken = []
    for page in [
        *ROOT.glob("*.md"),
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("benchmarks/results/*.md"),
    ]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name} links to {file}#{anchor}")
    assert not broken


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_picture_is_shown():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    for picture in ROOT.glob("docs/images/*"):
        assert f"images/{picture.name})" in text


@pytest.mark.slow
def test_the_site_builds_with_its_references_and_plots(tmp_path):
    """A broken link or a malformed docstring is a warning, and so fails the build."""
    subprocess.run([sys.executable, "-m", "scripts.build_site", tmp_path], cwd=ROOT, check=True)

    def page(name):
        return (tmp_path / f"docs/{name}.html").read_text(encoding="utf-8")

    for name in WORKED_EXAMPLES:
        assert page(name).count("Plotly.newPlot") >= 2
    assert "--label-column" in page("command").partition("nearkin-views")[2]
    assert "view_weights" in page("api/nearkin.MultiViewClustering")
    assert 'id="nearkin.CCGC.predict"' in page("api/nearkin.CCGC")
