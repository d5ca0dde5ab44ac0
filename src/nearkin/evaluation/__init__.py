"""Metrics, simulated gaps, generated data and repeated runs."""

from nearkin.evaluation.metrics import accuracy, ari, macro_f1, nmi, nrmse, score
from nearkin.evaluation.missing import simulate_missing
from nearkin.evaluation.planted import make_planted_graph, make_planted_views
from nearkin.evaluation.runs import evaluate, summarize

__all__ = [
    "accuracy",
    "ari",
    "evaluate",
    "macro_f1",
    "make_planted_graph",
    "make_planted_views",
    "nmi",
    "nrmse",
    "score",
    "simulate_missing",
    "summarize",
]
