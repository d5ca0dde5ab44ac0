"""What stays out of the page, which gets forwarded to people who never saw the data."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nearkin.analysis.markers import Contrast
from nearkin.analysis.outcome import Outcome
from nearkin.analysis.profiles import category_levels, date_columns, described_views
from nearkin.analysis.significance import SIGNIFICANT
from nearkin.analysis.survival import Survival, survival_of
from nearkin.data.dataset import Array, View
from nearkin.numerics.rows import dense
from nearkin.report.figures.sheet import round_times
from nearkin.report.findings import Findings
from nearkin.report.personal import JUDGED, SHARED, is_personal

GROUP = 5  # An anonymous page shows no value that rests on fewer samples.
_TABLE_COLUMNS = 200  # A wider view is an assay, whose columns may be named anything.
_QUOTED = re.compile(r"""(?<!\w)(['"])(.+?)\1(?!\w)""")


@dataclass(frozen=True)
class Cleared:
    """Findings less all that must not go out, with what the page needs to keep to that."""

    found: Findings
    anonymous: bool
    withheld: list[str]  # The names of the personal columns.
    hidden: dict[str, Array]  # The positions of those among each view's columns.
    words: set[str]  # Their values, which a note may quote.

    @property
    def fewest(self) -> int:
        return GROUP if self.anonymous else 1

    def texts(self, texts: Iterable[str]) -> list[str]:
        """The notes or warnings, with … for each personal value that they quote."""

        def cover(quote: re.Match[str]) -> str:
            return "…" if quote[2].strip() in self.words else quote[0]

        return [_QUOTED.sub(cover, text) for text in texts]


def clear(found: Findings, anonymous: bool = False) -> Cleared:
    study = found.study
    dates = date_columns(found.study.dataset)
    label = None if study.labels is None else next(iter(found.sheet))
    personal = {n: c for n, c in found.sheet.items() if is_personal(n, c, is_label=n == label)}
    features = {view.name: _personal_features(view, dates) for view in study.dataset.views}
    hidden = {name: np.array(list(own), int) for name, own in features.items()}
    names = {name for own in features.values() for name in own.values()}
    words = {str(word)[:60].strip() for c in personal.values() for word in c.dropna().unique()}
    for view in study.dataset.views:
        words.update(x[:60] for name in names for x in view.categories.get(name, ()))
    if anonymous:
        words.update(name[:60] for name in study.dataset.ids.astype(str))
    # A cluster's rounded mean of a number tells of nobody, but a category's level may be a name.
    barred = {
        view.name: np.intersect1d(hidden[view.name], list(category_levels(view))).astype(int)
        for view in study.dataset.views
    }
    contrasts = {n: [c.without(barred[c.view]) for c in own] for n, own in found.contrasts.items()}
    if anonymous:
        contrasts = {level: list(map(_thinned, own)) for level, own in contrasts.items()}
    found = replace(
        found,
        study=replace(study, labels=None) if label in personal else study,
        sheet={
            name: column if name == label else _without_rare_words(column)
            for name, column in found.sheet.items()
            if name not in personal
        },
        contrasts=contrasts,
        axis_features=_axis_features(found, barred, contrasts if anonymous else None),
    )
    if anonymous and found.survival and found.outcome:
        coarse = _coarse(found.survival, found.outcome, found.model.labels_)
        found = replace(found, survival=coarse)
    return Cleared(found, anonymous, sorted({*personal, *names}), hidden, words)


def _without_rare_words(column: pd.Series) -> pd.Series:
    """A column of categories may hold a remark or a name here and there."""
    if column.dtype.kind in "biuf":
        return column
    counts = column.value_counts()
    return column.astype(object).mask(column.isin(counts.index[counts < SHARED]), "(other)")


def _personal_features(view: View, dates: set[str]) -> dict[int, str]:
    """The positions of a view's personal columns, with their names."""
    levels = category_levels(view)
    if view.kind in ("words", "vectors") or view.values.shape[1] - len(levels) > _TABLE_COLUMNS:
        return {}
    rows = np.flatnonzero(view.present)
    values = dense(view.values[rows[:: len(rows) // JUDGED + 1]])
    categories = {
        name: is_personal(name, pd.Series(np.repeat(own, SHARED)))
        for name, own in view.categories.items()
    }
    found = {at: name for at, (name, _) in levels.items() if categories[name]}
    for at in set(range(values.shape[1])) - set(levels):
        name = view.columns[at] if view.columns else str(at)
        if name in dates or is_personal(name.partition("=")[0], pd.Series(values[:, at])):
            found[at] = name
    return found


def _thinned(contrast: Contrast) -> Contrast:
    """Without the means of a few samples, and the features that mark no cluster."""
    is_thin = np.minimum(contrast.count, contrast.count_elsewhere) < GROUP
    blanks = {"effect": np.nan, "mean": np.nan, "mean_elsewhere": np.nan, "p_adjusted": 1}
    changes = {n: np.where(is_thin, blank, getattr(contrast, n)) for n, blank in blanks.items()}
    passes = (changes["p_adjusted"] < SIGNIFICANT).any(axis=0)
    return replace(contrast, **changes).without(contrast.columns[~passes])  # type: ignore[arg-type]


def _axis_features(
    found: Findings, hidden: dict[str, Array], only: dict[int, list[Contrast]] | None
) -> pd.DataFrame | None:
    if (table := found.axis_features) is None:
        return None
    views = described_views(found.study.dataset)
    barred = {(v.name, v.columns[at]) for v in views if v.columns for at in hidden[v.name]}
    pairs = set(zip(table["view"], table["feature"], strict=True)) - barred
    pairs = {pair for pair in pairs if pair[0] in {view.name for view in views}}
    if only is not None:
        pairs &= {(c.view, name) for own in only.values() for c in own for name in c.features}
    return table.loc[[pair in pairs for pair in zip(table["view"], table["feature"], strict=True)]]


def _coarse(exact: Survival, outcome: Outcome, labels: Array) -> Survival | None:
    """Each step of a curve is someone's time, so the curves and medians take rounded ones."""
    ticks = round_times(exact.curves["time"].max() or 1)
    step = (ticks[1] - ticks[0]) / 2
    large = exact.clusters["cluster"][exact.clusters["samples"] >= GROUP]
    if large.empty:
        return None
    rounded = replace(outcome, time=np.ceil(outcome.time / step) * step)
    coarse = survival_of(np.where(np.isin(labels, large), labels, -1), rounded)
    return replace(exact, curves=coarse.curves.assign(censored=0), clusters=coarse.clusters)
