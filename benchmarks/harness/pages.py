"""A result page in Markdown, and the tables and sentences that several experiments share."""

import os
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd
import pyarrow as pa

from nearkin.evaluation.runs import format_score, format_summary, summarize

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Block: TypeAlias = "str | pd.DataFrame | Figure"

_NOISE_POINTS = 2


def write_page(path: Path, blocks: Iterable[Block]) -> str:
    """Write the page, with each figure beside it under the figure's label, and return its text."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "\n\n".join(_render(block, path) for block in blocks) + "\n"
    path.write_text(text, encoding="utf-8")
    return text


def time_csv_files(
    page: Path, introduction: str, compare: Callable[..., dict], tables: Iterable[tuple]
) -> None:
    """Write and print a page with a row for each table, which `compare` times on a scratch file."""
    with TemporaryDirectory() as folder:
        rows = [compare(Path(folder, "table.csv"), *table) for table in tables]
    origin = (
        f"Command: `python -m benchmarks.{page.stem}`. Machine: {describe_machine()}, pandas "
        f"{pd.__version__}, pyarrow {pa.__version__}."
    )
    print(write_page(page, [introduction, pd.DataFrame(rows), origin]))


def describe_machine() -> str:
    details = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.+)", details.read_text()) if details.exists() else []
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{models[0] if models else platform.machine()}, {os.cpu_count()} cores, "
        f"{memory:.0f} GiB, {platform.system()}, Python {platform.python_version()}"
    )


def score_table(runs: pd.DataFrame, metrics: Sequence[str] = ("acc", "nmi", "ari")) -> pd.DataFrame:
    """The table of `nearkin evaluate`: a row per case and method, with mean ± spread."""
    table = format_summary(summarize(runs))
    return table[["case", "method", "seeds", *map(str.upper, metrics), "seconds"]]


def means(runs: pd.DataFrame, measure: str = "acc") -> pd.DataFrame:
    """The mean over the seeds, as cases by methods in the order in which they ran."""
    table = runs.groupby(["case", "method"])[measure].mean().unstack()
    return table.reindex(index=runs["case"].unique(), columns=runs["method"].unique())


def acc_nmi(runs: pd.DataFrame) -> str:
    return f"{format_score(runs['acc'].mean())}/{format_score(runs['nmi'].mean())}"


def verdict(claim: str, held: object, evidence: str) -> str:
    """A paper's claim, judged by a rule that `evidence` states with its numbers."""
    return f"**{'Held' if held else 'Did not hold'} here:** {claim} {evidence}"


def gain_verdict(claim: str, gain: float, compared: str) -> str:
    """A claim that something raises ACC. With few seeds, a small change proves nothing."""
    evidence = f"ACC moves by {gain:+.1f} against {compared}"
    if abs(gain) <= _NOISE_POINTS:
        return f"**Unclear here:** {claim} {evidence}, and up to {_NOISE_POINTS} may be chance."
    return verdict(claim, gain > 0, f"{evidence}.")


def to_markdown(table: pd.DataFrame) -> str:
    header, *rows = map(_markdown_row, [table.columns, *table.itertuples(index=False)])
    return "\n".join([header, "|---" * table.shape[1] + "|", *rows])


def _markdown_row(cells: Iterable[object]) -> str:
    texts = (re.sub(r"[\\|<\[*`]", r"\\\g<0>", " ".join(str(cell).split())) for cell in cells)
    return f"| {' | '.join(texts)} |"


def _render(block: Block, page: Path) -> str:
    if isinstance(block, str):
        return block
    if isinstance(block, pd.DataFrame):
        return to_markdown(block)
    image = page.with_name(f"{page.stem}_{block.get_label()}.png")
    block.savefig(image, dpi=110)
    return f"![{block.get_label()}]({image.name})"
