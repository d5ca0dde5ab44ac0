"""The page in a second engine. Playwright cannot drive it, so a script reports from inside."""

import json
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

PREFERENCES = ("browser.dom.window.dump.enabled", "network.dns.disabled")


def test_firefox_draws_searches_and_colours(tmp_path, made_up):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("no firefox on PATH")
    page = made_up.write(tmp_path / "report.html")
    with page.open("a", encoding="utf-8") as file:
        file.write(f"<script>{Path(__file__).with_name('firefox.js').read_text()}</script>")
    (tmp_path / "user.js").write_text("".join(f'user_pref("{n}", true);\n' for n in PREFERENCES))
    command = [program, "--headless", "--offline", "--profile", tmp_path, page.as_uri()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as firefox:
        limit = threading.Timer(120, firefox.terminate)
        limit.start()
        seen = next((line[5:] for line in firefox.stdout if line.startswith("seen ")), "null")
        limit.cancel()
        firefox.terminate()
    assert json.loads(seen) == {
        "untitled": 0,
        "sample": ["=1+1", "1", "0.513"],
        "map": "Map by b (whole)",
        "members": 15,
        "images": 0,
    }
