"""What each part of the default method adds on the corpus.

python -m benchmarks.ablation [--jobs N]
"""

import argparse

import pandas as pd

from benchmarks.harness.cases import ROOT
from benchmarks.harness.corpus import corpus_index
from benchmarks.harness.pages import describe_machine, write_page
from benchmarks.variants import VARIANTS, paired, scores

INTRODUCTION = """# What each part of the default method adds

The change in mean ARI times 100 on [the corpus](corpus.md) when one part is left out, over three
seeds, with the paired standard error over the sets. A negative change means that the part helps.
A part that gains less than two standard errors is there for inputs that the tests cover: plain,
rare and curved groups, and codes that would make the clusters. Parts that serve only tables, or
only graphs, are scored on those sets alone."""
FOR_GRAPHS = ("no bound on modularity", "no settling of communities")
FOR_TABLES = ("no linear spaces", "no images of codes", "no separated groups")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.ablation")
    parser.add_argument("--jobs", type=int, default=1, help="sets at a time (default 1)")
    jobs = parser.parse_args().jobs
    index = corpus_index()
    rows = []
    for variant in list(VARIANTS)[1:]:
        sets = index
        if variant in FOR_GRAPHS:
            sets = index[index["kind"] == "graph"]
        if variant in FOR_TABLES:
            sets = index[index["kind"].isin(["table", "shape"])]
        *_, whole = paired(scores("default", sets, jobs), scores(variant, sets, jobs))
        kinds = "all" if sets is index else ", ".join(sets["kind"].unique())
        rows.append({"variant": variant} | whole | {"kind": kinds, "sets": len(sets)})
    means = scores("default", index, jobs).mean()
    blocks = [
        INTRODUCTION,
        f"The whole method scores {means['given']:.1f} with the number given, and "
        f"{means['automatic']:.1f} with it automatic.",
        pd.DataFrame(rows),
        f"Command: `python -m benchmarks.ablation`. Machine: {describe_machine()}.",
    ]
    print(write_page(ROOT / "benchmarks/results/ablation.md", blocks))


if __name__ == "__main__":
    main()
