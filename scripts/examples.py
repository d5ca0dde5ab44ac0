"""Run the `sh` and `python` blocks of a page of the manual, for its tests and for the site."""

import ast
import io
import os
import re
import subprocess
import sysconfig
from contextlib import redirect_stdout
from itertools import cycle

from nearkin.cli import main

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PICTURE = re.compile(r"\n\n!\[.*\]\(images/(.+)\)")
# The README's two commands need the checkout, and one of them runs these tests.
_SETTING_UP = re.compile(r"^\./(run demo|check)\s*(#.*)?$", re.MULTILINE)
# A call of the command that needs nothing from a shell, with any continued lines.
_PLAIN_COMMAND = re.compile(r"^nearkin ((?:[\w ./:=,-]|\\\n)*)$", re.MULTILINE)


def run_blocks(text: str, page: str) -> list[tuple[str, object]]:
    """Each block in turn, in the current folder: what it printed, and its last line's value."""
    namespace = {"__name__": "__main__"}
    return [
        _run_shell(code) if language == "sh" else _run_python(code, namespace, f"{page}, block {n}")
        for n, (language, code) in enumerate(BLOCK.findall(text), 1)
    ]


def pictured(text: str, results: list[tuple[str, object]]) -> dict[str, object]:
    """By the file of each picture that follows a `python` block, that block's last value."""
    return {
        picture[1]: value
        for block, (_, value) in zip(BLOCK.finditer(text), results, strict=True)
        if block[1] == "python" and (picture := PICTURE.match(text, block.end()))
    }


def _run_shell(code: str) -> tuple[str, None]:
    """nearkin runs in this process where it can: importing it takes longer than most examples."""
    parts = _PLAIN_COMMAND.split(_SETTING_UP.sub("", code))
    return "".join(run(part) for run, part in zip(cycle([_bash, _nearkin]), parts)), None


def _bash(code: str) -> str:
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return subprocess.check_output(
        ["bash", "-euo", "pipefail", "-c", code],
        env=os.environ | {"PATH": path},
        encoding="utf-8",
        timeout=300,
    )


def _nearkin(arguments: str) -> str:
    with redirect_stdout(io.StringIO()) as printed:
        try:
            main(arguments.replace("\\\n", " ").split())
        except SystemExit as stop:
            if stop.code:
                raise subprocess.CalledProcessError(stop.code, f"nearkin {arguments}") from None
    return printed.getvalue()


def _run_python(code: str, namespace: dict, name: str) -> tuple[str, object]:
    tree = ast.parse(code, name)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
    with redirect_stdout(io.StringIO()) as printed:
        exec(compile(tree, name, "exec"), namespace)
        value = last and eval(compile(ast.Expression(last), name, "eval"), namespace)
    return printed.getvalue(), value
