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
rare and curved groups, and codes that would make the clusters. Each part is scored on the kinds
of set that its row names."""
FOR_GRAPHS = ("no bound on modularity", "no settling of communities")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.ablation")
    parser.add_argument("--jobs", type=int, default=1, help="sets at a time (default 1)")
    jobs = parser.parse_args().jobs
    index = corpus_index()
    rows = []
    for variant in list(VARIANTS)[1:]:
        kinds = ["graph"] if variant in FOR_GRAPHS else ["table", "shape"]
        sets = index[index["kind"].isin(kinds)]
        *_, whole = paired(scores("default", sets, jobs), scores(variant, sets, jobs))
        rows.append({"variant": variant} | whole | {"kind": ", ".join(kinds), "sets": len(sets)})
    blocks = [
        INTRODUCTION,
        pd.DataFrame(rows),
        f"Command: `python -m benchmarks.ablation`. Machine: {describe_machine()}.",
    ]
    print(write_page(ROOT / "benchmarks/results/ablation.md", blocks))


if __name__ == "__main__":
    main()
