"""Means and spreads of repeated runs, as numbers and as text."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from nearkin.evaluation.metrics import METRICS


def summarize(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean and the spread of repeated runs.

    Parameters
    ----------
    runs : DataFrame
        What ``evaluate`` returns.

    Returns
    -------
    DataFrame
        A row per case and method: the number of ``seeds``, the mean of each score and of
        ``seconds``, and beside each its ``_std``. That is the sample standard deviation, and NaN
        for a single seed.

    Examples
    --------
    >>> from nearkin.evaluation import evaluate, make_planted_views, summarize
    >>> views, classes = make_planted_views(60, 2, paired=1, random_state=0)
    >>> summary = summarize(evaluate(views, classes, methods=["kmeans"], seeds=2))
    >>> summary[["method", "seeds", "acc", "acc_std"]]
       method  seeds  acc  acc_std
    0  kmeans      2  1.0      0.0
    """
    groups = runs.groupby(["case", "method"], sort=False)
    summary = groups["acc"].count().to_frame("seeds")
    for measure in (*METRICS, "seconds"):
        summary[measure] = groups[measure].mean()
        summary[f"{measure}_std"] = groups[measure].std()
    return summary.reset_index()


def format_summary(summary: pd.DataFrame, metrics: Sequence[str] = tuple(METRICS)) -> pd.DataFrame:
    """The summary as text, with scores in percent as "mean ± spread"."""
    table = summary[["case", "method", "seeds"]].astype(str)
    for metric in metrics:
        table[metric.upper()] = list(map(format_score, summary[metric], summary[f"{metric}_std"]))
    table["seconds"] = summary["seconds"].map("{:.2f}".format)
    return table


def format_score(mean: float, spread: float | None = None) -> str:
    if pd.isna(mean):
        return "-"
    text = f"{100 * mean:.1f}"
    return text if spread is None or pd.isna(spread) else f"{text} ± {100 * spread:.1f}"


def to_markdown(table: pd.DataFrame) -> str:
    header, *rows = map(_markdown_row, [table.columns, *table.itertuples(index=False)])
    return "\n".join([header, "|---" * table.shape[1] + "|", *rows])


def _markdown_row(cells: Iterable[object]) -> str:
    texts = (re.sub(r"[\\|<\[*`]", r"\\\g<0>", " ".join(str(cell).split())) for cell in cells)
    return f"| {' | '.join(texts)} |"
