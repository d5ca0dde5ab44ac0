"""How a result was made, in words that are fit to forward: the command, the seed, the methods."""

import os
from collections.abc import Callable, Iterator, Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import nearkin
from nearkin.analysis.artefacts import batch_columns
from nearkin.report.findings import Findings
from nearkin.report.style import p_text

_PAPERS = {
    "ACTIVE": "augmentation-free graph contrastive learning for partial multi-view clustering",
    "CCGC": "a cluster-guided contrastive graph clustering network",
}
_LOCAL_SETTINGS = ("callback", "checkpoint", "resume")


def folder_hider(
    sources: Sequence[Path | str], command: Sequence[str] = ()
) -> Callable[[str], str]:
    """A function that cuts these paths in a text to their last names. Folders can name people."""
    words = (part for word in command for part in (word, *word.split("=")))
    # Unlike pathlib's, this check takes any text, such as a long pattern.
    named = [w for w in words if os.path.isabs(w) or os.path.exists(w)]  # noqa: PTH110, PTH117
    paths = [
        str(path)
        for given in [*sources, *named]
        for path in (given, Path(given), Path(given).absolute(), Path(given).resolve())
    ]

    def hide(text: str) -> str:
        for path in sorted(paths, key=len, reverse=True):
            text = text.replace(path, Path(path).name or path)
        return text

    return hide


def seed_of(model: Any) -> int | None:
    seed = model.choices_.get("seed", model.random_state)
    return seed if isinstance(seed, int) else None


def call_text(model: Any) -> str:
    """The estimator with the settings that are not its defaults, and the seed that it used."""
    settings = model.get_params() | {"random_state": seed_of(model)}
    defaults = {name: p.default for name, p in signature(type(model)).parameters.items()}
    changed = [
        f"{name}={value!r}"
        for name, value in settings.items()
        if name not in _LOCAL_SETTINGS and repr(value) != repr(defaults.get(name))
    ]
    edited = "  # Edited after the fit, as the paragraph says." if is_regrouped(model) else ""
    return f"nearkin.{type(model).__name__}({', '.join(changed)}){edited}"


def is_regrouped(model: Any) -> bool:
    """Whether an edit did more than give names."""
    return any(not edit.startswith("named") for edit in model.choices_.get("edits", ()))


def methods_sentences(found: Findings) -> Iterator[str]:
    """The paragraph for a paper's methods."""
    model = found.model
    dataset = found.dataset
    seed = seed_of(model)
    n_clusters = model.n_clusters_
    seeded = "" if seed is None else f", seed {seed}"
    known = model.known_
    guidance = "without labels" if known is None else f"guided by {len(known):,} known labels"
    yield (
        f"We clustered {found.is_target.sum():,} {found.unit} with "
        f"nearkin {nearkin.__version__} ({type(model).__name__}{seeded}), {guidance}."
    )
    if dataset.views:
        inputs = " and ".join(
            f"{view.name} ({view.values.shape[1]:,} features in {view.present.sum():,} samples)"
            for view in dataset.views
        )
        yield f"The input was {inputs}."
    if "by" in model.choices_:
        yield "Nodes were grouped by role: by their and their neighbours' degrees and triangles."
    if paper := _PAPERS.get(type(model).__name__):
        yield f"The method was {paper}."
    elif "by" not in model.choices_:
        yield from _steps(found)
    if batch_columns(dataset):
        yield "Batch effects were corrected before clustering."
    if known is not None:
        yield "The known labels were then spread to the other samples, and define the clusters."
    if is_regrouped(model):
        edits = "; ".join(model.choices_["edits"])
        yield f"We then edited the result ({edits}), which left {n_clusters} clusters."
    elif known is not None:
        yield f"There were {n_clusters} clusters."
    elif not model.n_clusters_scores_:
        yield f"The number of clusters was set to {n_clusters}."
    elif n_clusters == 1:
        yield "No division into clusters was supported by the data."
    else:
        yield f"The number of clusters, {n_clusters}, was chosen from the data."
    if n_unassigned := (model.labels_[found.is_target] < 0).sum():
        yield f"{n_unassigned:,} {found.unit} were left unassigned, for want of evidence."
    if n_clusters > 1:
        yield from _evidence(found)


def _steps(found: Findings) -> Iterator[str]:
    """Only those steps of the default method that this fit took."""
    dataset = found.dataset
    choices = found.model.choices_
    ignored = [name for name, view in choices.get("views", {}).items() if view.get("weight") == 0]
    if ignored:
        yield f"No weight was given to {', '.join(ignored)}."
    if len(ignored) == len(dataset.views):
        yield "The nodes were embedded by their links alone."
    else:
        yield "Each view was scaled and reduced to principal components."
        if not dataset.presence().all():
            yield "Absent views were predicted from the rest of the data."
        if (
            dataset.coordinates is not None
            and choices.get("settings", {}).get("smoothing_steps") != 0
        ):
            yield "The result was averaged among neighbours in the tissue."
        if found.is_graph and choices.get("graph_trust") != 0:
            yield "The features were smoothed along the graph's links."
    if voters := choices.get("voters"):
        yield f"Clusters were found by a vote of many quick clusterings ({len(voters)} kinds)."


def _evidence(found: Findings) -> Iterator[str]:
    checks = found.diagnostics
    doubt = "" if checks.stable else ", and the clusters did not pass nearkin's test of stability"
    others = "Refits on random subsets"
    if found.model.choices_.get("voters"):
        others = "The closest clustering of each kind"
    yield (
        f"{others} agreed with the result at a mean adjusted Rand index of "
        f"{checks.stability:.2f}{doubt}."
    )
    if found.network:
        yield f"The modularity of the clusters was {found.network.modularity:.2f}."
    if contrasts := found.contrasts[found.model.n_clusters_]:
        yield (
            "Markers were ranked by the standardised difference in means between a cluster and "
            "all other samples, from observed values only."
        )
        if any(each.is_depth_removed for each in contrasts):
            yield "For that, counts were first scaled to the median total."
    if (survival := found.survival) and survival.p_value is not None:
        totals = survival.clusters.sum()
        yield (
            f"Kaplan-Meier curves of {totals['samples']:,.0f} samples with {totals['events']:,.0f} "
            f"events were compared by the log-rank test (chi-squared {survival.statistic:.1f}, "
            f"df {survival.degrees_of_freedom}, p = {p_text(survival.p_value)})."
        ).replace("= <", "<")
