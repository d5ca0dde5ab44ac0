"""Why the fast presets depart from the papers: each departure undone in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from benchmarks.harness import Bench, Case, Page, Result, Run, fit, main
from benchmarks.harness.pages import means
from nearkin.methods.active.model import PRESETS as ACTIVE_PRESETS
from nearkin.methods.ccgc.model import PRESETS as CCGC_PRESETS

ACTIVE_DEPARTURES = {
    "standardised columns": ["preparation"],
    "weights of 0.01": ["contrast_weight", "consistency_weight"],
    "a code as wide as the number of clusters": ["spare_code_width"],
    "a constant rate": ["annealed_share"],
    "mirrored decoders": ["linear_decoders"],
    "a random start": ["local_start"],
    "centres by k-means": ["voted_centers"],
}
CCGC_DEPARTURES = {
    "raw features, every column": ["preparation", "spare_components"],
    "same-node positives": ["positives"],
    "encoders that start at random": ["start_noise"],
    "k-means in place of the vote": ["voted_centers"],
    "learning rate 1e-4": ["learning_rate"],
}


def undo(run: Run) -> Result:
    """A task: the fast preset with the paper's value for each setting in `run.params["undo"]`."""
    presets: dict = {"active": ACTIVE_PRESETS, "ccgc": CCGC_PRESETS}[run.method]
    paper = {name: getattr(presets["paper"], name) for name in run.params["undo"]}
    presets["fast"] = replace(presets["fast"], **paper)  # Each run has a process of its own.
    return fit(replace(run, params={}))


def active(bench: Bench) -> Page:
    """ACTIVE's fast preset with one of the paper's choices put back

    Mean ACC over three seeds.
    """
    cases = [
        Case("bdgp", paired=0.1),
        Case("mnist4000", paired=0.5),
        Case("caltech101_20", paired=0.5),
    ]
    yield from _compare(bench, "active", cases, ACTIVE_DEPARTURES, n_seeds=3)


def ccgc(bench: Bench) -> Page:
    """CCGC's fast preset with one of the paper's choices put back

    Mean ACC over three seeds.
    """
    cases = [Case(name) for name in ("cora", "citeseer", "amap", "amac", "pubmed")]
    yield from _compare(bench, "ccgc", cases, CCGC_DEPARTURES, n_seeds=3)


def _compare(
    bench: Bench,
    method: str,
    cases: Sequence[Case],
    departures: Mapping[str, list[str]],
    n_seeds: int,
) -> Page:
    variants = {title: {"undo": names} for title, names in {"(fast)": [], **departures}.items()}
    runs = bench.grid(cases, method, n_seeds, variants, undo)
    yield (100 * means(runs)).T.round(1).reset_index(names="put back")


if __name__ == "__main__":
    main(active, ccgc, preload=["torch", "torch._dynamo", "nearkin.estimators.base"])
