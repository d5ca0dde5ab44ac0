"""The time of every feature, through Python and through the command, on a small and a large input.

python -m benchmarks.command [--only FEATURE ...] [--scale SHARE]

With --only or --scale it prints its tables, and writes no page.
"""

import argparse
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import chdir
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

import nearkin
from benchmarks.harness.cases import ROOT
from benchmarks.harness.pages import Block, describe_machine, to_markdown, write_page
from nearkin.evaluation import make_planted_graph, make_planted_views
from nearkin.output.results import write_table
from nearkin.report import write_report

SMALL = 500
LARGE = 100_000
N_CLUSTERS = 8
REPEATS = 5
INTRODUCTION = f"""# Every feature's time

Wall seconds with every setting at its default. The small input has {SMALL} samples, and the large
one as many as the table says. A call in Python starts from data in memory, with the libraries
imported. A command starts from CSV files in a new process, and writes its whole output folder and
report. "imports" is its time over that of `python -c "import pandas"`, and "fits" is a call's time
over that of the fit of the views. Memory is the command's peak.

The inputs are generated, with {N_CLUSTERS} clusters. The views are two tables of 30 numbers, one
also with a category, and each lacks a tenth of the samples. The graph has ten edges a node and 64
features. The tissue has 100 counts a position, and the texts have 40 words each. The rows below
"CCGC" work on the model of the views, and new samples are as many as the fitted ones."""
REAL = {
    "views, 344 penguins": "views {data}/files/views/penguins.csv -o penguins",
    "predict, the same": "predict penguins/model.nearkin {data}/files/views/penguins.csv -o new",
    "graph, Cora": "graph {data}/files/graphs/cora.mat -o cora",
}
# The peak memory of a child starts at its parent's, so a small process starts the command.
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss]))
"""


class Inputs:
    """Data for Python. Each kind is made when first asked for, and saved in the current folder."""

    def __init__(self, n_samples: int) -> None:
        self.rng = np.random.default_rng(28)
        self.ids = pd.Index([f"s{row}" for row in range(n_samples)], name="id")
        self.labels = self.rng.integers(N_CLUSTERS, size=n_samples)

    @cached_property
    def _old_and_new(self) -> list[dict[str, pd.DataFrame]]:
        n_samples = len(self.ids)
        tables, labels = make_planted_views(
            2 * n_samples, N_CLUSTERS, n_features=30, paired=0.8, random_state=28
        )
        first, second = (pd.DataFrame(own.astype(float).round(3)) for own in tables)
        kinds = (labels + self.rng.integers(2, size=len(labels))) % 3
        first["kind"] = np.array(["red", "green", "blue"])[kinds]
        views = {"first": first, "second": second}
        halves = {"": slice(n_samples), "new/": slice(n_samples, None)}
        Path("new").mkdir()
        return [
            {
                name: _saved(folder + name, view[rows].set_axis(folder + self.ids).dropna())
                for name, view in views.items()
            }
            for folder, rows in halves.items()
        ]

    @property
    def views(self) -> dict[str, pd.DataFrame]:
        return self._old_and_new[0]

    @property
    def new(self) -> dict[str, pd.DataFrame]:
        return self._old_and_new[1]

    @cached_property
    def model(self) -> Any:
        model = nearkin.MultiViewClustering(random_state=0).fit(self.views)
        model.save("model.nearkin")
        return model

    @cached_property
    def later(self) -> Any:
        return nearkin.MultiViewClustering(random_state=0).fit(self.new)

    @cached_property
    def known(self) -> pd.Series:
        labels = pd.Series(self.model.labels_, self.model.sample_ids_, name="known")
        labels = "type " + labels[labels >= 0].groupby(labels).head(5).astype(str)
        write_table(Path("known.csv"), labels.rename_axis("id").reset_index())
        return labels

    @cached_property
    def graph(self) -> dict[str, Any]:
        features, edges, _ = make_planted_graph(
            len(self.ids), N_CLUSTERS, n_features=64, separation=0.3, random_state=28
        )
        write_table(Path("edges.csv"), self._edge_list(edges))
        nodes = _saved("nodes", pd.DataFrame(features.astype(float).round(3), self.ids))
        return {"X": nodes, "adjacency": edges}

    @cached_property
    def relations(self) -> dict[str, Any]:
        """The graph's edges, and as many that join any two nodes."""
        edges = self.graph["adjacency"]
        order = self.rng.permutation(len(self.ids))
        relations = {"knows": edges, "met": edges[order][:, order]}
        lists = [self._edge_list(own).assign(relation=name) for name, own in relations.items()]
        write_table(Path("relations.csv"), pd.concat(lists))
        return self.graph | {"adjacency": relations}

    @cached_property
    def tissue(self) -> dict[str, Any]:
        places = self.rng.random((len(self.ids), 2))
        domains = (N_CLUSTERS * places[:, 0] ** (1 + places[:, 1])).astype(int)
        rates = self.rng.lognormal(0, 1, 100) * self.rng.lognormal(0, 0.3, (N_CLUSTERS, 100))
        counts = self.rng.poisson(rates[domains] * self.rng.lognormal(0, 0.3, (len(places), 1)))
        write_table(Path("xy.csv"), pd.DataFrame(places, self.ids, ["x", "y"]).reset_index())
        return {"X": _saved("counts", pd.DataFrame(counts, self.ids)), "coordinates": places}

    @cached_property
    def texts(self) -> pd.DataFrame:
        """Words by Zipf's law, of which a third are in an order of the cluster's own."""
        letters = self.rng.choice(list("abdefgiklmnoprstu"), (5000, 6))
        words = np.array(list(map("".join, letters)))
        ranks = self.rng.zipf(1.2, (len(self.ids), 40)) % len(words)
        is_topical = self.rng.random(ranks.shape) < 1 / 3
        chosen = words[(ranks + 500 * is_topical * (1 + self.labels[:, None])) % len(words)]
        return _saved("texts", pd.DataFrame({"text": map(" ".join, chosen)}, self.ids))

    def _edge_list(self, edges: sparse.csr_array) -> pd.DataFrame:
        sources, targets = sparse.triu(edges).nonzero()
        return pd.DataFrame({"source": self.ids[sources], "target": self.ids[targets]})


def _saved(name: str, table: pd.DataFrame) -> pd.DataFrame:
    table = table.add_prefix(f"{Path(name).name}_").rename_axis("id")
    write_table(Path(f"{name}.csv"), table.reset_index())
    return table


class Feature(NamedTuple):
    needs: str  # The attributes of `Inputs`. They are made before the clock starts.
    call: Callable[..., Any] | None  # Takes those.
    command: str = ""
    share: float = 1  # Of the large size.


def _fit(name: str, **parameters: Any) -> Callable[[Any], Any]:
    """The data is X, or the arguments of `fit` by name."""

    def fit(data: Any, **arguments: Any) -> Any:
        arguments |= data if isinstance(data, dict) and "X" in data else {"X": data}
        return getattr(nearkin, name)(random_state=0, **parameters).fit(**arguments)

    return fit


TABLES = "first.csv second.csv"
NEW_TABLES = "new/first.csv new/second.csv"
VIEWS = f"views {TABLES}"
GRAPH = "graph edges.csv --features nodes.csv"
RUN = "views"  # The output folder of the feature of that name.
_fit_views: Callable[..., Any] = _fit("MultiViewClustering")
FEATURES = {
    "views": Feature("views", _fit_views, VIEWS),
    "known": Feature(
        "views known",
        lambda views, known: _fit_views(views, known=known),
        f"{VIEWS} --metadata known.csv --known-column known",
    ),
    "graph": Feature("graph", _fit("GraphClustering"), GRAPH, 0.5),
    "roles": Feature("graph", _fit("GraphClustering", by="roles"), f"{GRAPH} --roles", 0.5),
    "relations": Feature(
        "relations", _fit("GraphClustering"), "graph relations.csv --features nodes.csv", 0.5
    ),
    "spatial": Feature(
        "tissue", _fit("SpatialClustering"), "spatial counts.csv --coordinates xy.csv", 0.5
    ),
    "text": Feature("texts", _fit_views, "views texts.csv", 0.5),
    "ACTIVE": Feature("views", _fit("ACTIVE"), f"{VIEWS} --method active", 0.05),
    "CCGC": Feature("graph", _fit("CCGC"), f"{GRAPH} --method ccgc", 0.05),
    "predict": Feature("model new", lambda model, new: model.predict(new)),
    "annotate": Feature(
        "model new", lambda model, new: model.annotate(new), f"predict model.nearkin {NEW_TABLES}"
    ),
    "follow": Feature(
        "later model new",
        lambda later, model, new: later.follow(model, new),
        f"views {NEW_TABLES} --previous {RUN}",
    ),
    "cut": Feature("model", lambda model: model.cut(3 * N_CLUSTERS), f"edit {RUN} -k 24"),
    "merge": Feature("model", lambda model: model.merge([0, 1]), f"edit {RUN} --merge 0,1"),
    "split": Feature(
        "model views", lambda model, views: model.split(0, views), f"edit {RUN} --split 0"
    ),
    "impute": Feature("model views", lambda model, views: model.impute(views)),
    "profiles": Feature("model views", lambda model, views: model.profiles(views)),
    "diagnose": Feature("model views", lambda model, views: model.diagnose(views)),
    "save": Feature("model", lambda model: model.save("saved.nearkin")),
    "load": Feature("model", lambda _: nearkin.load("model.nearkin")),
    "report": Feature("model views", lambda *given: write_report("report.html", *given)),
    "no report": Feature("views", None, f"{VIEWS} --no-report"),
    "export h5ad": Feature("views", None, f"{VIEWS} --format h5ad"),
    "export GraphML": Feature("graph", None, f"{GRAPH} --graph-format graphml", 0.5),
    "inspect": Feature("views", lambda _: nearkin.read(*TABLES.split()), f"inspect {TABLES}"),
}


def measured(*arguments: str) -> tuple[float, float]:
    """The seconds and the peak MB of Python with these arguments."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, *arguments]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"{' '.join(arguments)}: {run.stderr}")
    seconds, _, peak = json.loads(run.stdout)
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def timed(name: str, inputs: Inputs, with_command: bool = True) -> dict[str, float]:
    """The seconds of the call and of the command, and the command's peak MB."""
    feature = FEATURES[name]
    given = [getattr(inputs, need) for need in feature.needs.split()]
    found = dict.fromkeys(("call", "command", "MB"), np.nan)
    if feature.call:
        start = perf_counter()
        feature.call(*given)
        found["call"] = perf_counter() - start
    if feature.command and with_command:
        output = [] if name == "inspect" else ["-o", name]
        found["command"], found["MB"] = measured("-m", "nearkin", *feature.command.split(), *output)
    return found


def time_features(names: list[str], size: Callable[[Feature], int], folder: Path) -> pd.DataFrame:
    inputs: dict[int, Inputs] = {}
    rows = {}
    for name in names:
        n_samples = size(FEATURES[name])
        (own := folder / str(n_samples)).mkdir(parents=True, exist_ok=True)
        data = inputs.setdefault(n_samples, Inputs(n_samples))
        with chdir(own), warnings.catch_warnings(action="ignore"):
            if n_samples == SMALL:  # A first call also imports.
                timed(name, data, with_command=False)
            rows[name] = {"samples": n_samples, **timed(name, data)}
        print(name, rows[name], file=sys.stderr, flush=True)
    return pd.DataFrame(rows).T


def start_up(folder: Path, baseline: float) -> list[Block]:
    """Real small files, if they are there."""
    if not (data := os.environ.get("NEARKIN_DATA")):
        return []
    rows = []
    for title, command in REAL.items():
        arguments = [word.format(data=Path(data).resolve()) for word in command.split()]
        with chdir(folder):
            seconds = min(measured("-m", "nearkin", *arguments)[0] for _ in range(REPEATS))
        rows.append((title, f"{seconds:.2f}", f"{seconds / baseline:.1f}"))
    table = pd.DataFrame(rows, columns=["command", "seconds", "imports"])
    return [f"On real files, the least of {REPEATS} runs:", table]


def _shown(values: pd.Series, spec: str) -> pd.Series:
    return values.map(f"{{:{spec}}}".format, na_action="ignore").fillna("")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.command", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=FEATURES, help="these, and the views' fit")
    parser.add_argument("--scale", type=float, default=1, help="a share of the large sizes")
    options = parser.parse_args()
    names = list(dict.fromkeys([RUN, *(options.only or FEATURES)]))
    baseline = min(measured("-c", "import pandas")[0] for _ in range(REPEATS))
    with TemporaryDirectory() as scratch:
        real = [] if options.only else start_up(Path(scratch), baseline)
        small = time_features(names, lambda _: SMALL, Path(scratch, "small"))
        large = time_features(
            names, lambda own: int(LARGE * own.share * options.scale), Path(scratch, "large")
        )
    columns = {
        "small: Python": _shown(small["call"], ".3f"),
        "small: command": _shown(small["command"], ".2f"),
        "imports": _shown(small["command"] / baseline, ".1f"),
        "samples": _shown(large["samples"], ",.0f"),
        "large: Python": _shown(large["call"], ".2f"),
        "fits": _shown(large["call"] / large["call"][RUN], ".2f"),
        "large: command": _shown(large["command"], ".1f"),
        "peak MB": _shown(large["MB"], ",.0f"),
    }
    table = pd.DataFrame(columns).rename_axis("feature").reset_index()
    if options.only or options.scale != 1:
        print(to_markdown(table))
        return
    notes = (
        'The command beside "annotate" is `predict`, beside "follow" a new fit with `--previous`, '
        'and beside the edits `edit`. The call beside "inspect" is `nearkin.read`.'
    )
    origin = (
        f"Importing pandas takes {baseline:.2f} s. Command: `python -m benchmarks.command`. "
        f"Machine: {describe_machine()}."
    )
    blocks = [INTRODUCTION, table, notes, *real, origin]
    print(write_page(ROOT / "benchmarks/results/command.md", blocks))


if __name__ == "__main__":
    main()
