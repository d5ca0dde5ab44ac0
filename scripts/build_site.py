"""Build the manual as a site: python -m scripts.build_site [FOLDER].

The pages are copied to a scratch folder, where the references are generated from the code and the
worked examples are run. Sphinx takes it from there, and any warning is an error.
"""

import inspect
import io
import shutil
import sys
from contextlib import chdir, redirect_stdout
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs
from sphinx.cmd.build import build_main
from typer.cli import app as typer

from scripts.examples import BLOCK, PICTURE, run_blocks

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/nearkin"
WORKED_EXAMPLES = ("tables", "graphs")
# The sidebar, by page under docs/. A page that is not named here joins the guides.
SECTIONS = {
    "Worked examples": (*WORKED_EXAMPLES, "cells", "tissue", "cohort", "walkthrough"),
    "Guides": ("choosing", "working", "following", "imputation", "scale", "evaluation", "limits"),
    "Methods": ("default-method", "active", "ccgc", "nn", "benchmarks"),
    "Reference": ("api", "command", "formats", "columns", "outputs", "report"),
    "Developing": ("../CHANGELOG", "../DEVELOPERS", "architecture"),
}


def build(target: Path) -> int:
    with TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        for folder in ("docs", "benchmarks/results"):
            shutil.copytree(ROOT / folder, source / folder)
        for name in ("CHANGELOG.md", "DEVELOPERS.md"):
            shutil.copy(ROOT / name, source)
        shutil.copy(ROOT / "README.md", source / "index.md")
        docs = source / "docs"
        _append(source / "index.md", _sidebar(docs))
        # Links lead to the results and the names: a long sidebar makes every page slow to write.
        for page in source.glob("benchmarks/results/*.md"):
            page.write_text(f"---\norphan: true\n---\n{page.read_text('utf-8')}", encoding="utf-8")
        _append(docs / "api.md", _write_api(docs / "api"))
        _append(docs / "command.md", _command_reference())
        for name in WORKED_EXAMPLES:
            _add_results(docs / f"{name}.md")
        options = ["--quiet", "--fail-on-warning", "--doctree-dir", f"{scratch}/doctrees"]
        status = build_main([*options, "--conf-dir", str(docs), str(source), str(target)])
    (target / "_static/plotly.js").write_text(get_plotlyjs(), encoding="utf-8")
    return status


def public_modules() -> list[str]:
    """The modules with an `__all__`, but the command, whose interface is its flags."""
    paths = (p for p in sorted(PACKAGE.rglob("*.py")) if "\n__all__ = " in p.read_text("utf-8"))
    return sorted(set(map(module_name, paths)) - {"nearkin.cli"})


def module_name(path: Path) -> str:
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def _append(page: Path, text: str) -> None:
    page.write_text(f"{page.read_text('utf-8')}\n{text}", encoding="utf-8")


def _sidebar(docs: Path) -> str:
    others = sorted({page.stem for page in docs.glob("*.md")}.difference(*SECTIONS.values()))
    sections = SECTIONS | {"Guides": (*SECTIONS["Guides"], *others)}
    return "\n".join(
        "\n".join(["```{toctree}", ":hidden:", f":caption: {title}", "", *names, "```\n"])
        for title, pages in sections.items()
        if (names := [f"docs/{page}" for page in pages])
    )


def _write_api(folder: Path) -> str:
    """A page for each public name. Returns the tables that lead to them."""
    folder.mkdir()
    sections, seen = [], set()
    for module in map(import_module, public_modules()):
        items = {name: getattr(module, name) for name in module.__all__}
        if items := {n: item for n, item in items.items() if callable(item) and item not in seen}:
            seen.update(items.values())
            paths = [f"{module.__name__}.{name}" for name in items]
            for path, (name, item) in zip(paths, items.items(), strict=True):
                kind = "autoclass" if inspect.isclass(item) else "autofunction"
                page = f":orphan:\n\n{name}\n{'=' * len(name)}\n\n.. {kind}:: {path}\n"
                (folder / f"{path}.rst").write_text(page, encoding="utf-8")
            rows = "".join(f"   ~{path}\n" for path in paths)
            sections += [
                f"## {module.__name__}\n\n{module.__doc__.splitlines()[0]}\n",
                f"```{{eval-rst}}\n.. autosummary::\n   :nosignatures:\n\n{rows}```\n",
            ]
    return "\n".join(sections)


def _command_reference() -> str:
    """Typer's page, from the first command on."""
    with redirect_stdout(io.StringIO()) as printed:
        typer(["nearkin.cli.app", "utils", "docs", "--name", "nearkin"], standalone_mode=False)
    page = printed.getvalue()
    return page[page.index("\n## ") :]


def _add_results(page: Path) -> None:
    """Below each block, what it prints and the plot that it ends with, in place of its picture."""
    text = PICTURE.sub("", page.read_text("utf-8"))
    with TemporaryDirectory() as folder, chdir(folder):
        results = iter(run_blocks(text, page.name))
    text = BLOCK.sub(lambda block: block[0] + _shown(*next(results)), text)
    script = '<script src="../_static/plotly.js" charset="utf-8"></script>'
    page.write_text(text.replace("\n", f"\n\n{script}\n", 1), encoding="utf-8")


def _shown(printed: str, value: object) -> str:
    shown = f"\n\n```text\n{printed.rstrip()}\n```" if printed.strip() else ""
    if isinstance(value, Figure):
        plot = value.to_html(full_html=False, include_plotlyjs=False, default_height=460)
        shown += f"\n\n```{{raw}} html\n{plot}\n```"
    return shown


if __name__ == "__main__":
    site = Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "site").resolve()
    status = build(site)
    print(f"The site is at {site / 'index.html'}" + ", with the faults above." * bool(status))
    sys.exit(status)
