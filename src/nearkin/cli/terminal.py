"""What the command prints: progress and warnings to stderr, results to stdout."""

import json
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from time import perf_counter
from typing import Any, NoReturn

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

from nearkin.cli.flags import Printing
from nearkin.data.errors import PROGRESS

SECONDS_BETWEEN_LINES = 15.0
SECONDS_DECIMALS = 3
_CONTROL_CODES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_console = partial(Console, markup=False, emoji=False, highlight=False)


def fail(message: str, status: int) -> NoReturn:
    _show(_console(stderr=True), f"Error: {message}", "red")
    sys.exit(status)


class Terminal:
    """Keeps the warnings and the seconds of each step too, for run.json."""

    def __init__(self, printing: Printing, joins_group: bool = False) -> None:
        # The further processes of a parallel launch neither print nor write. A stray RANK does not
        # make one. It takes torchrun, or a method that joins a process group.
        in_group = joins_group and os.getenv("WORLD_SIZE", "1") not in ("", "0", "1")
        launched = in_group or "TORCHELASTIC_RUN_ID" in os.environ
        silent = launched and os.getenv("RANK", "0") != "0"
        self.is_first_rank = not silent
        self.warnings: list[str] = []
        self.seconds: dict[str, float] = {}
        self._as_json = printing.as_json and not silent
        self._results = _console(quiet=silent or printing.quiet or printing.as_json)
        self._notes = _console(stderr=True, quiet=silent or printing.quiet)
        self._alerts = _console(stderr=True, quiet=silent)

    def note(self, *shown: str | Table) -> None:
        for item in shown:
            _show(self._notes, item)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            _show(self._alerts, f"Warning: {message}", "yellow")

    def result(self, record: Any, *shown: str | Table) -> None:
        """Print the record under --json, and otherwise the sentences and tables."""
        if self._as_json:
            print(json.dumps(record, indent=2))
        for item in shown:
            _show(self._results, item)

    @contextmanager
    def step(self, name: str, preface: str = "") -> Iterator[Callable[..., None]]:
        """Show a bar while the block runs, time it, and print its warnings after the preface.

        Yields `update(completed=, total=, description=)`. Without it the bar only pulses.
        """
        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=self._notes,
            transient=True,
            disable=self._notes.quiet or not self._notes.is_terminal,
        )
        task = bar.add_task(name.capitalize(), total=None)
        start = perf_counter()
        ended = threading.Event()
        with bar, warnings.catch_warnings():
            # A library's notice to programmers says nothing about the user's data.
            warnings.simplefilter("ignore", FutureWarning)
            warnings.simplefilter("ignore", DeprecationWarning)
            warnings.showwarning = lambda message, *_, **__: self.warn(f"{preface}{message}")
            update = partial(bar.update, task)
            token = PROGRESS.set(update)
            threading.Thread(target=self._log, args=(bar.tasks[0], ended), daemon=True).start()
            try:
                yield update
            finally:
                ended.set()
                PROGRESS.reset(token)
        self.seconds[name] = round(perf_counter() - start, SECONDS_DECIMALS)
        self._notes.print(f"{name.capitalize()}: {self.seconds[name]:.1f} s", style="dim")

    def _log(self, task: progress.Task, ended: threading.Event) -> None:
        """A log cannot show a bar, so there a long step prints a line now and then."""
        while not self._notes.is_terminal and not ended.wait(SECONDS_BETWEEN_LINES):
            share = f", {task.percentage:.0f}% done" if task.total else ""
            self.note(f"{task.description}: {task.elapsed:.0f} s so far{share}")


def table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Table:
    columns = [
        Column(title, justify="right" if position else "left", overflow="fold")
        for position, title in enumerate(header)
    ]
    made = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        made.add_row(*(f"{cell:,}" if isinstance(cell, int) else _plain(cell) for cell in row))
    return made


def score_table(scores: dict[str, float]) -> Table:
    from nearkin.evaluation.metrics import MEANINGS  # Too slow to import for --help.

    rows = ((f"{name.upper():<4} {MEANINGS[name]}", f"{v:.4f}") for name, v in scores.items())
    return table(["score (1 is a perfect match)", "value"], rows)


def _show(console: Console, item: str | Table, style: str | None = None) -> None:
    is_text = isinstance(item, str)
    console.print(_plain(item) if is_text else item, style=style, soft_wrap=is_text)


def _plain(text: object) -> str:
    """A name from a user's file must not steer the terminal."""
    return _CONTROL_CODES.sub(lambda code: repr(code[0])[1:-1], str(text))
