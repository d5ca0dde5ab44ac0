"""All that the page says of one level of the tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nearkin.analysis.artefacts import gap_clusters
from nearkin.analysis.labels import common_parts
from nearkin.analysis.markers import Contrast
from nearkin.analysis.profiles import date_columns, described_views
from nearkin.estimators.diagnostics import STABLE
from nearkin.report.columns import cross_table
from nearkin.report.figures.clusters import tree_figure
from nearkin.report.findings import known_scores
from nearkin.report.privacy import Cleared
from nearkin.report.style import Plot
from nearkin.report.words import Describer, typical_texts

CROSSED_LEVELS = 60
MARKED_VIEWS = 3


@dataclass(frozen=True)
class Level:
    count: int
    is_fitted: bool
    names: list[str]  # Empty where a cluster has only its number.
    clusters: list[dict[str, Any]]  # The rows of the table of clusters.
    contrasts: list[Contrast]  # Those that get a heat map.
    scores: dict[str, float] | None
    crossed: pd.DataFrame | None  # The known labels by the clusters.
    tree: Plot


def describe_levels(cleared: Cleared) -> Iterator[Level]:
    found = cleared.found
    model = found.model
    study = found.study
    parts, examples = common_parts(found.levels.values())
    of_parts = {count: labels[examples] for count, labels in found.levels.items()}
    dates = date_columns(study.dataset)
    describers = [
        Describer(view, model.labels_ >= 0, dates) for view in described_views(study.dataset)
    ]
    names = model._names_by_level()
    for count, labels in found.levels.items():
        is_fitted = count == model.n_clusters_
        contrasts = [each for each in found.contrasts[count] if len(each.features)]
        if not is_fitted:
            contrasts = sorted(contrasts, key=lambda each: -each.evidence.max())[:MARKED_VIEWS]
        scores = found.scores if is_fitted else known_scores(study, labels)
        is_crossed = scores and study.labels is not None
        yield Level(
            count=count,
            is_fitted=is_fitted,
            names=["" if name == str(n) else name for n, name in enumerate(names[count])],
            clusters=list(_clusters(cleared, count, describers)),
            contrasts=contrasts,
            scores=scores,
            crossed=cross_table(labels, study.labels, CROSSED_LEVELS)[0] if is_crossed else None,
            tree=tree_figure(of_parts, np.bincount(parts), count),
        )


def _clusters(
    cleared: Cleared, count: int, describers: list[Describer]
) -> Iterator[dict[str, Any]]:
    found = cleared.found
    model = found.model
    dataset = found.study.dataset
    labels = found.levels[count]
    rows = pd.Series(labels).groupby(labels).indices
    is_fitted = count == model.n_clusters_
    gapped = gap_clusters(dataset, labels) if is_fitted else []
    texts = None if cleared.anonymous else next(iter(dataset.texts.values()), None)
    for number in range(count):
        members = rows.get(number, np.zeros(0, int))
        stability = found.diagnostics.cluster_stability[number] if is_fitted else None
        is_unstable = count > 1 and stability is not None and stability < STABLE
        is_told = len(members) >= cleared.fewest
        views = zip(describers, found.contrasts[count], strict=True) if is_told else ()
        traits = [own for d, each in views if (own := d.traits(each, number, members))]
        yield {
            "number": number,
            "size": len(members),
            "confidence": model.confidence_[members].mean() if is_fitted and is_told else None,
            "stability": stability,
            "tags": ["unstable"] * is_unstable
            + [f"lacks {x}" for n, x, _ in gapped if n == number],
            "is_told": is_told,
            "traits": sorted(traits, key=lambda own: -own.strength)[:MARKED_VIEWS],
            "texts": [] if texts is None else typical_texts(texts, model.embedding_, members),
        }
