"""The commands under one name, and how each kind of failure ends."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

import typer

import nearkin
from nearkin.cli.commands import (
    demo,
    edit,
    evaluate,
    graph,
    predict,
    reproduce,
    score,
    spatial,
    views,
)
from nearkin.cli.flags import ARGUMENTS, grouped
from nearkin.cli.inspect import inspect
from nearkin.cli.terminal import fail
from nearkin.data.errors import InputError, MissingExtraError

# Looking for cycles among the libraries' objects is a quarter of the time to start and end.
COLLECTION_THRESHOLDS = (20_000, 50)

app = typer.Typer(
    help=nearkin.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, inspect, views, graph, spatial, edit, predict, score, evaluate, reproduce):
    app.command()(grouped(command))


@app.callback(invoke_without_command=True)
def _before_any_command(
    version: bool = typer.Option(False, "--version", help="Show the version."),
) -> None:
    if version:
        print(f"nearkin {nearkin.__version__}")
        raise typer.Exit


class _Deferred(ModuleType):
    """Takes a module's place until something of it is used."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 on success, 2 for bad input, 1 if the machine fails and 130 after Ctrl-C."""
    # Idle threads otherwise spin, and NumPy's, SciPy's and FAISS's take the cores from each other.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # 2**18 cycles, in place of 2**28.
    if arguments is None:
        gc.set_threshold(*COLLECTION_THRESHOLDS)
        atexit.register(gc.freeze)
        # scikit-learn imports it for one function, and it is a quarter of the time to start.
        sys.modules.setdefault("scipy.stats", _Deferred("scipy.stats"))
    ARGUMENTS.set(tuple(sys.argv[1:] if arguments is None else arguments))
    try:
        app(arguments, prog_name="nearkin")
    except (InputError, MissingExtraError) as error:
        fail(str(error), 2)
    except OSError as error:
        fail(f"{error}. No result was written. Check the output folder and its free space.", 1)
    except MemoryError:
        fail("Out of memory. No result was written. Try --no-impute and --no-report.", 1)
