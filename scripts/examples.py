"""Run the `sh` and `python` blocks of a page of the manual, for its tests and for the site."""

import ast
import io
import os
import re
import subprocess
import sysconfig
from contextlib import redirect_stdout

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# The README's two commands need the checkout, and one of them runs these tests.
_SETTING_UP = re.compile(r"^\./(run demo|check)\s*(#.*)?$", re.MULTILINE)


def run_blocks(text: str, page: str) -> list[tuple[str, object]]:
    """Each block in turn, in the current folder: what it printed, and its last line's value."""
    namespace = {"__name__": "__main__"}
    return [
        _run_shell(code) if language == "sh" else _run_python(code, namespace, f"{page}, block {n}")
        for n, (language, code) in enumerate(BLOCK.findall(text), 1)
    ]


def _run_shell(code: str) -> tuple[str, None]:
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    printed = subprocess.check_output(
        ["bash", "-euo", "pipefail", "-c", _SETTING_UP.sub("", code)],
        env=os.environ | {"PATH": path},
        encoding="utf-8",
        timeout=300,
    )
    return printed, None


def _run_python(code: str, namespace: dict, name: str) -> tuple[str, object]:
    tree = ast.parse(code, name)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
    with redirect_stdout(io.StringIO()) as printed:
        exec(compile(tree, name, "exec"), namespace)
        value = last and eval(compile(ast.Expression(last), name, "eval"), namespace)
    return printed.getvalue(), value
