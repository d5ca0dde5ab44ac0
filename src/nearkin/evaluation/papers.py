"""The two papers' main tables: their sets, their gaps and their published figures."""

import tomllib
from importlib.resources import files

import pandas as pd

from nearkin.evaluation.runs import name_cases, summarize

PAPERS = tomllib.loads(files("nearkin.evaluation").joinpath("papers.toml").read_text("utf-8"))
_PERCENT = 100
_DECIMALS = 4


def published(method: str, name: str) -> pd.DataFrame:
    """A paper's figures on one set, as fractions, with a row for each case as in a summary."""
    entry = PAPERS[method]["sets"][name]
    cases = pd.Index(name_cases(**entry.get("gaps", {})), name="case")
    return (pd.DataFrame(entry["figures"], cases) / _PERCENT).round(_DECIMALS).reset_index()


def beside_the_paper(method: str, name: str, runs: pd.DataFrame) -> pd.DataFrame:
    """The summary of our runs on one set, with the paper's row after each of ours."""
    paper = PAPERS[method]
    ours = summarize(runs).assign(method="ours", note=paper["sets"][name]["note"])
    theirs = published(method, name).assign(method="paper", note=paper["note"])
    # Neither wins, since the two were not measured alike.
    return pd.concat([ours, theirs]).drop(columns="winner").sort_values("case", kind="stable")
