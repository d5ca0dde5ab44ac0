"""Each page's `sh` and `python` blocks run in order, in an empty folder of their own."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# The README's two commands need the checkout, and one of them runs this test.
SETTING_UP = re.compile(r"^\./(run demo|check)\s*(#.*)?$", re.MULTILINE)

EXAMPLES = {
    page.relative_to(ROOT).as_posix(): blocks
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    if (blocks := BLOCK.findall(page.read_text(encoding="utf-8")))
}


def run_blocks(blocks, page):
    namespace = {"__name__": "__main__"}
    for number, (language, code) in enumerate(blocks, 1):
        if language == "python":
            exec(compile(code, f"{page}, example {number}", "exec"), namespace)
        else:
            script = SETTING_UP.sub("", code)
            subprocess.run(["bash", "-euo", "pipefail", "-c", script], check=True, timeout=300)


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    run_blocks(EXAMPLES[page], page)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("```sh\nfalse | cat\ntrue\n```", subprocess.CalledProcessError),
        ("```python\nzero = 0\n```\n\n```python\n1 / zero\n```", ZeroDivisionError),
    ],
    ids=["sh", "python"],
)
def test_a_broken_example_is_noticed(text, error):
    with pytest.raises(error):
        run_blocks(BLOCK.findall(text), "a page")
