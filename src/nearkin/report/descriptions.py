"""All that the page says of each level of the tree, and in words what sets each cluster apart."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nearkin.analysis.markers import Contrast
from nearkin.analysis.notation import words_of, written
from nearkin.analysis.partitions import cluster_members
from nearkin.analysis.profiles import category_levels, described_views, medians
from nearkin.data.dataset import Array, View
from nearkin.model.anonymity import FEWEST, without_rare_names
from nearkin.numerics.rows import dense, unit_rows
from nearkin.report.findings import Findings, known_scores
from nearkin.report.privacy import Screen, masked
from nearkin.report.style import Key, cross_table

MARKED_VIEWS = 3
_TABLE_COLUMNS = 100  # Of a wider view, a reader wants the names and not the values.
_NOTABLE = 0.2  # Among many samples, a far smaller effect passes its test.
_PHRASES = 4
_DIGITS = 2  # Of the difference between two figures.
_RAISED = 8
_LOWERED = 4
_NEARLY_ALL = 0.9  # A phrase that rests on a smaller share of the members gives its count.
_TEXTS_A_CLUSTER = 3
_TEXTS_A_PAGE = 12
_TEXT_LENGTH = 120


def describe_levels(
    found: Findings, screen: Screen, keys: dict[int, Key]
) -> Iterator[dict[str, Any]]:
    describers = [
        _Describer(view, found.model.labels_, screen.anonymous)
        for view in described_views(found.dataset)
    ]
    for count, clusters in found.model.result_.clusters_by_level().items():
        labels = found.levels[count]
        is_fitted = count == found.model.n_clusters_
        contrasts = [each for each in found.contrasts[count] if len(each.features)]
        if not is_fitted:
            contrasts = sorted(contrasts, key=lambda each: -each.evidence.max())[:MARKED_VIEWS]
        scores = known_scores(found.study, labels)
        yield {
            "count": count,
            "is_fitted": is_fitted,
            "names": without_rare_names(clusters.given_names(), screen.rare_labels),
            "keys": clusters.keys(),  # By which `edit` knows the clusters that a name is for.
            "key": keys[count],
            "clusters": list(_clusters(found, count, describers, screen.anonymous)),
            "contrasts": contrasts,  # Those that get a heat map.
            "scores": scores,
            "crossed": cross_table(labels, screen.labels)[0]
            if scores and screen.labels is not None
            else None,
        }


class _Describer:
    """Puts one view's markers into words, at any level."""

    def __init__(self, view: View, labels: Array, anonymous: bool) -> None:
        self.anonymous = anonymous  # A median is often one sample's cell.
        self.view = view
        self.levels = category_levels(view)
        self.is_table = (
            view.kind != "words" and view.values.shape[1] - len(self.levels) <= _TABLE_COLUMNS
        )
        if self.is_table:
            self.medians = medians(view.values[view.present & (labels >= 0)])

    def traits(self, contrast: Contrast, cluster: int, members: Array) -> dict[str, Any]:
        """Phrases for a table's columns, or else the names of the raised and the lowered features.

        The strength is 0 if nothing sets the cluster apart.
        """
        effect = np.abs(contrast.effect[cluster])
        members = members[self.view.present[members]]
        raised, lowered = (
            [at for at in contrast.passing(cluster, _RAISED, sign) if effect[at] >= _NOTABLE]
            for sign in (1, -1)
        )
        passed = raised + lowered
        phrases = []
        if self.is_table and not contrast.is_depth_removed:
            # A category is named once, by what the cluster has if it can.
            subjects = {self.levels.get(contrast.columns[at], [at])[0]: at for at in passed[::-1]}
            told = sorted(subjects.values(), key=lambda at: -effect[at])[:_PHRASES]
            phrases = [self._phrase(contrast, cluster, at, members) for at in told]
            raised = lowered = []
        elif self.view.kind == "words" and raised:
            lowered = []
        return {
            "view": self.view.name,
            "strength": effect[passed].max(initial=0),
            "count": len(members),
            "phrases": phrases,
            "raised": [self._name(contrast, at) for at in raised],
            "lowered": [self._name(contrast, at) for at in lowered[:_LOWERED]],
        }

    def _name(self, contrast: Contrast, at: int) -> str:
        name = str(contrast.features[at])
        return f"column {name}" if name.isdigit() and self.view.kind != "words" else name

    def _phrase(self, contrast: Contrast, cluster: int, at: int, members: Array) -> str:
        name = self._name(contrast, at)
        position = contrast.columns[at]
        column = contrast.reading.column(contrast.features[at])
        means = contrast.mean[cluster, at], contrast.overall[at]
        count = contrast.count[cluster, at]
        few = f", n = {count:,.0f}" if count < _NEARLY_ALL * len(members) else ""
        is_up = contrast.effect[cluster, at] > 0
        if contrast.is_binary[at]:
            subject = self.levels.get(position, (name, words_of(column).get(1, "")))
            what = (" more often " if is_up else " less often ").join(subject).strip()
            return f"{what} ({means[0]:.0%} against {means[1]:.0%}{few})"
        own = np.nanmedian(dense(self.view.values[np.ix_(members, [position])]))
        middles = own, self.medians[position]
        is_median = not self.anonymous and np.subtract(*middles) * np.subtract(*means) > 0
        figures = " against ".join(written(middles if is_median else means, column, _DIGITS))
        side = (("early", "late") if column.kind == "date" else ("low", "high"))[int(is_up)]
        return f"{name} {side} ({'median' if is_median else 'mean'} {figures}{few})"


def _clusters(
    found: Findings, count: int, describers: list[_Describer], anonymous: bool
) -> Iterator[dict[str, Any]]:
    """The rows of one level's table of clusters."""
    model = found.model
    texts = next(iter(found.dataset.texts.values()), None)
    is_quoted = texts is not None and count == model.n_clusters_ and not anonymous
    n_texts = np.clip(_TEXTS_A_PAGE // count, 1, _TEXTS_A_CLUSTER)
    for number, members in enumerate(cluster_members(found.levels[count], count)):
        is_told = len(members) >= (FEWEST if anonymous else 1)
        views = zip(describers, found.contrasts[count], strict=True) if is_told else ()
        traits = [describer.traits(contrast, number, members) for describer, contrast in views]
        traits.sort(key=lambda own: -own["strength"])
        yield {
            "size": len(members),
            "confidence": model.confidence_[members].mean() if is_told else None,
            "is_told": is_told,
            "traits": [own for own in traits[:MARKED_VIEWS] if own["strength"]],
            "texts": _typical_texts(texts, model.embedding_, members, n_texts) if is_quoted else {},
        }


def _typical_texts(texts: Any, embedding: Array, members: Array, count: int) -> dict[str, int]:
    """The beginnings of the texts that are most like their cluster as a whole, with their rows."""
    members = members[pd.notna(texts[members])]
    points = unit_rows(embedding[members])
    found: dict[str, int] = {}
    for row in members[np.argsort(-points @ points.sum(axis=0), kind="stable")]:
        text = masked(" ".join(texts[row].split()))
        found.setdefault(text[:_TEXT_LENGTH] + "…" if len(text) > _TEXT_LENGTH else text, row)
        if len(found) == count:
            break
    return found
