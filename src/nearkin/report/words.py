"""What sets a cluster apart, in words."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from nearkin.analysis.markers import Contrast
from nearkin.analysis.profiles import as_dates, category_levels, medians
from nearkin.data.dataset import Array, View
from nearkin.numerics.rows import unit_rows

_TABLE_COLUMNS = 100  # Of a wider view, a reader wants the names and not the values.
_NOTABLE = 0.2  # Among many samples, a far smaller effect passes its test.
_PHRASES = 4
_RAISED = 8
_LOWERED = 4
_TEXTS = 3
_TEXT_LENGTH = 240


@dataclass(frozen=True)
class Traits:
    """A cluster in one view: phrases for a table's columns, or else names of features."""

    view: str
    strength: float
    count: int  # The members that have the view.
    phrases: list[str] = field(default_factory=list)
    raised: list[str] = field(default_factory=list)
    lowered: list[str] = field(default_factory=list)


class Describer:
    """Puts one view's markers into words, at any level."""

    def __init__(self, view: View, is_assigned: Array, dates: set[str]) -> None:
        self.view = view
        self.levels = category_levels(view)
        self.dates = dates
        self.is_words = view.kind == "words"
        is_table = view.values.shape[1] - len(self.levels) <= _TABLE_COLUMNS and not self.is_words
        self.overall = medians(view.values[view.present & is_assigned]) if is_table else None

    def traits(self, contrast: Contrast, cluster: int, members: Array) -> Traits | None:
        effect = contrast.effect[cluster]
        members = members[self.view.present[members]]
        raised, lowered = (
            best[np.abs(effect[best]) >= _NOTABLE]
            for best in (contrast.passing(cluster, _RAISED, sign) for sign in (1, -1))
        )
        if not len(both := np.append(raised, lowered)):
            return None
        head = self.view.name, float(np.abs(effect[both]).max()), len(members)
        if self.overall is not None and not contrast.is_depth_removed:
            return Traits(
                *head, list(islice(self._phrases(contrast, cluster, both, members), _PHRASES))
            )
        lowered = lowered[: 0 if self.is_words and len(raised) else _LOWERED]
        names = ([self._name(contrast, at) for at in own] for own in (raised, lowered))
        return Traits(*head, [], *names)

    def _name(self, contrast: Contrast, at: int) -> str:
        name = str(contrast.features[at])
        return f"column {name}" if name.isdigit() and not self.is_words else name

    def _phrases(
        self, contrast: Contrast, cluster: int, passed: Array, members: Array
    ) -> Iterator[str]:
        """The strongest first. A category is named once, by what the cluster has if it can."""
        assert self.overall is not None
        effect = contrast.effect[cluster]
        told = set()
        categories = {at: self.levels.get(contrast.columns[at], ("", "")) for at in passed}
        raised = {categories[at][0] for at in passed if effect[at] > 0}
        for at in sorted(passed, key=lambda at: -abs(effect[at])):
            (category, level), column, is_up = categories[at], contrast.columns[at], effect[at] > 0
            if category and (category in told or (category in raised and not is_up)):
                continue
            told.add(category)
            cell = (cluster, at)
            name = self._name(contrast, at)
            means = contrast.mean[cell], contrast.mean_elsewhere[cell]
            counts = contrast.count[cell], contrast.count_elsewhere[cell]
            own = means[0]
            overall = np.average(means, weights=counts)
            few = f", n = {counts[0]:,.0f}" if counts[0] < 0.9 * len(members) else ""
            if contrast.is_binary[at]:
                often = "more often" if is_up else "less often"
                what = f"{category} {often} {level}" if category else f"{name} {often}"
                yield f"{what} ({own:.0%} against {overall:.0%}{few})"
                continue
            middle = medians(self.view.values[np.ix_(members, [column])])[0]
            statistic = "mean"
            if (middle - self.overall[column]) * effect[at] > 0:
                statistic = "median"
                own = middle
                overall = self.overall[column]
            side = "high" if is_up else "low"
            figures = against(own, overall)
            if name in self.dates:
                side = "late" if is_up else "early"
                figures = " against ".join(as_dates([own, overall], "%B %Y"))
            yield f"{name} {side} ({statistic} {figures}{few})"


def against(value: float, other: float) -> str:
    """Two numbers, with as many digits as their difference deserves."""
    digits = 1 - int(np.floor(np.log10(abs(value - other) or 1)))
    form = ",.12g" if max(abs(value), abs(other)) >= 10_000 else ".12g"  # A year has no comma.
    return " against ".join(format(round(float(x), digits) + 0.0, form) for x in (value, other))


def typical_texts(texts: Array, embedding: Array, members: Array) -> list[tuple[int, str]]:
    """The rows and the beginnings of the texts that are most like their cluster as a whole."""
    members = members[[texts[row] is not None for row in members]]
    if not len(members):
        return []
    points = unit_rows(embedding[members])
    found: dict[str, int] = {}
    for row in members[np.argsort(-points @ points.mean(axis=0), kind="stable")].tolist():
        text = " ".join(texts[row].split())
        found.setdefault(text[:_TEXT_LENGTH] + "…" * (len(text) > _TEXT_LENGTH), row)
        if len(found) == _TEXTS:
            break
    return [(row, text) for text, row in found.items()]
