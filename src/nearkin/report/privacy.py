"""What stays out of the page, which gets forwarded to people who never saw the data.

A column is personal if it holds names, addresses, dates or id-like numbers. Doubt counts as yes.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nearkin.analysis.associations import SIGNIFICANT, is_measurement
from nearkin.analysis.markers import Contrast
from nearkin.analysis.notation import sheet_words, table_reading
from nearkin.analysis.profiles import category_levels, column_names, described_views
from nearkin.analysis.survival import Outcome, Survival, survival_of
from nearkin.data.dataset import Array, View, as_text
from nearkin.data.reading import TableReading
from nearkin.ingest.columns.dates import is_date
from nearkin.model.anonymity import FEWEST, rare_columns, rare_values
from nearkin.numerics.rows import dense
from nearkin.report.figures.sheet import round_step
from nearkin.report.findings import Findings

_TABLE_COLUMNS = 200  # A wider view is an assay, whose columns may be named anything.
_QUOTED = re.compile(r"""(?<!\w)(['"])(.+?)\1(?!\w)""")
_QUOTED_LETTERS = 60  # A message quotes so much of a value.
_EMAIL = re.compile(r"[\w.%+'-]{1,64}@[\w-]+(?:\.[\w-]+)*")
# Seven digits or more, however they are grouped.
_PHONE = re.compile(r"[+(]{0,2}\d(?:[\s()./\u2010-\u2015-]{0,3}\d){6,}")

_SHARED = 3  # A word that fewer samples have may point to one person.
_MOST_CATEGORIES = 20
_INSPECTED_ROWS = 2000
_INSPECTED_LETTERS = 200
_SOME = 0.3  # Of a column's words, to be dates, contacts or given names.
_MOST = 0.8  # Of its words, to look like full names, or of its numbers, to be rounded.
_FEW_KINDS = 5  # So few capitalised phrases may be kinds, even if they share no word.
_LEAST_ID = 1e5
_ID_SPREAD = 5  # The upper quartile of ids is within this factor of the lower.
_SHORTEST_RUN = 20

_PERSONAL = re.compile(
    r"\b((first|last|full|sur|fore|given|family|maiden|nick|user)?names?|initials|address(es)?|addr"
    r"|street|post(al)? ?code|zip(code)?|e ?mail|(tele)?phone|mobile|birth(day|date)?|born|dob|dod"
    r"|dates?|datetime|timestamp|ssn|mrn|nhs|passport|iban|latitude|longitude|lat|lon|lng|id)\b"
)
_HARMLESS = re.compile(
    r"\b((type|class|cluster|group|label|batch|tissue|disease|drug|product|run) (name|id)"
    r"|birth (weight|length|rate|order))\b"
)
_PERSON = re.compile(
    r"\b(patient|subject|donor|person|customer|client|owner|contact|doctor|physician|surgeon|nurse"
    r"|operator|technician|teacher|advis[eo]r|manager|agent|author)\b"
)
_WORD = r"[^\W\d_a-z][^\W\d_]*(?:['.-][^\W\d_]*)*"
_FULL_NAME = re.compile(rf"{_WORD},?( {_WORD}){{1,3}}")
_CONTACT = re.compile(
    r"(?i)\S+@\S+\.\S+|\+?[\d(][\d ().+/-]{7,}\d|.*\d{6}.*|(?=.*\d).*"
    r"(\b(st|rd|ave|street|road|avenue|lane|drive|way|rue|calle)\b\.?(,|$| \D)|stra(ss|ß)e).*"
)
# Titles, and common given names that are not words as well.
_OF_PEOPLE = re.compile(
    r"(?i)\b(dr|prof|mrs?|miss|adam|ahmed|alex|alexander|ali|alice|amy|ana|andrea|andrew|anna?|anne"
    r"|anthony|antonio|barbara|ben|bob|brian|carlos|carol|charles|chris|daniel|david|elena"
    r"|elizabeth|emily|emma|eva|fatima|george|hans|helen|ivan|james|jane|jean|jennifer|john"
    r"|jos[eé]|joseph|juan|julia|karen|kevin|laura|linda|lisa|luis|maria|marie|mary|matthew|michael"
    r"|mohamm?[ae]d|muhammad|nancy|olga|olivia|omar|patricia|paul|peter|pierre|priya|richard|robert"
    r"|sarah?|sofia|sophie|stephen|steven|susan|thomas|tom|wei|william)\b"
)


@dataclass(frozen=True)
class Cleared(Findings):
    """Findings less all that must not go out, with what the page needs to keep to that."""

    anonymous: bool
    withheld: list[str]  # The names of the personal columns.
    hidden: dict[str, dict[int, str]]  # By view, their names by position.
    words: set[str]  # Their values, which a note may quote.
    rare_labels: list[str]  # Those that guided the fit, and may not name a cluster.

    def texts(self, texts: Iterable[str]) -> list[str]:
        """The notes or warnings, with … for each personal value that they quote."""

        def cover(quote: re.Match[str]) -> str:
            return "…" if quote[2].strip() in self.words else masked(quote[0])

        return [_QUOTED.sub(cover, text) for text in texts]


def masked(text: str) -> str:
    return _PHONE.sub("[number]", _EMAIL.sub("[e-mail]", text))


def clear(found: Findings, anonymous: bool) -> Cleared:
    dataset = found.dataset
    label = found.label_name
    sheet = {}
    withheld = set()
    values = list(dataset.ids.astype(str)) if anonymous else []
    for name, column in found.sheet.items():
        if is_personal(name, column, is_label=name == label):
            withheld.add(name)
            values.extend(column.dropna().unique())
        elif anonymous:
            sheet[name] = without_rare_values(column)
        elif name == label or column.dtype.kind in "biuf":
            sheet[name] = column
        else:  # A column of categories may hold a remark or a name here and there.
            sheet[name] = _without_levels(column, _SHARED)
    study = replace(found.study, labels=None) if label in withheld else found.study

    hidden = {
        view.name: _personal_features(view, table_reading(dataset, view)) for view in dataset.views
    }
    withheld.update(*(own.values() for own in hidden.values()))
    # A cluster's rounded mean of a number tells of nobody, but a category's level may be a name.
    barred = {}
    for view in dataset.views:
        barred[view.name] = list(hidden[view.name].keys() & category_levels(view))
        if anonymous:
            rare = np.flatnonzero(rare_columns(view)).tolist()
            barred[view.name] += rare
            values.extend(column_names(view, rare) if view.kind != "table" else ())
        values.extend(level for name in withheld for level in view.categories.get(name, ()))
    contrasts = {
        level: [each.take(~np.isin(each.columns, barred[each.view])) for each in own]
        for level, own in found.contrasts.items()
    }
    survival = found.survival
    if anonymous:
        contrasts = {level: list(map(_thinned, own)) for level, own in contrasts.items()}
        if survival and found.outcome:
            survival = _coarse(survival, found.outcome, found.model.labels_)
    kept = replace(
        found,
        study=study,
        sheet=sheet,
        contrasts=contrasts,
        survival=survival,
        axis_features=_axis_features(found, barred),
    )
    words = {str(value)[:_QUOTED_LETTERS].strip() for value in values}
    known = found.model.result_.rare if anonymous else None
    return Cleared(
        **vars(kept),
        anonymous=anonymous,
        withheld=sorted(withheld),
        hidden=hidden,
        words=words,
        rare_labels=known["labels"] if known else [],
    )


def without_rare_values(column: pd.Series) -> pd.Series:
    """A measurement ends at its fifth value from each end, and rare levels become one."""
    if is_measurement(column):
        column = column.clip(column.nsmallest(FEWEST).max(), column.nlargest(FEWEST).min())
    if is_measurement(column):  # With few values left, it would be drawn as levels.
        return column
    return _without_levels(column, FEWEST)


def _without_levels(column: pd.Series, fewest: int) -> pd.Series:
    words = sheet_words(column)
    return words.mask(words.isin(rare_values(words, fewest)), "(other)")


def _thinned(contrast: Contrast) -> Contrast:
    """Without the means of a few samples, and the features that mark no cluster.

    A scale's steps go by their numbers, since a mean may lie on one that few have chosen.
    """
    is_thin = np.minimum(contrast.count, contrast.count_elsewhere) < FEWEST
    blanks = {"effect": np.nan, "mean": np.nan, "mean_elsewhere": np.nan, "p_adjusted": 1}
    changes: Any = {
        name: np.where(is_thin, blank, getattr(contrast, name)) for name, blank in blanks.items()
    }
    columns = {name: own for name, own in contrast.reading.columns.items() if own.kind != "ordinal"}
    contrast = replace(contrast, reading=TableReading(columns=columns), **changes)
    return contrast.take((changes["p_adjusted"] < SIGNIFICANT).any(axis=0))


def _axis_features(found: Findings, barred: dict[str, list[int]]) -> pd.DataFrame | None:
    table = found.axis_features
    if table is None:
        return None
    is_kept = np.zeros(len(table), bool)
    for view in described_views(found.dataset):
        is_barred = table["feature"].isin(column_names(view, barred[view.name]))
        is_kept |= (table["view"] == view.name) & ~is_barred
    return table[is_kept]


def _coarse(exact: Survival, outcome: Outcome, labels: Array) -> Survival | None:
    """Each step of a curve is someone's time, so the curves and medians take rounded ones."""
    last = pd.Series(outcome.time).nlargest(FEWEST).min()  # Those who outlast it are censored.
    step = round_step(last or 1) / 2
    large = exact.clusters["cluster"][exact.clusters["samples"] >= FEWEST]
    if large.empty:
        return None
    rounded = replace(
        outcome,
        time=np.ceil(outcome.time.clip(max=last) / step) * step,
        event=outcome.event * ~(outcome.time > last),
    )
    coarse = survival_of(np.where(np.isin(labels, large), labels, -1), rounded)
    return replace(exact, curves=coarse.curves.assign(censored=0), clusters=coarse.clusters)


def _personal_features(view: View, reading: TableReading) -> dict[int, str]:
    """The positions of a view's personal columns, with their names."""
    levels = category_levels(view)
    if view.kind in ("words", "vectors") or view.values.shape[1] - len(levels) > _TABLE_COLUMNS:
        return {}
    rows = np.flatnonzero(view.present)
    values = dense(view.values[rows[:: len(rows) // _INSPECTED_ROWS + 1]])
    categories = {
        name: is_personal(name, pd.Series(np.repeat(own, _SHARED)))
        for name, own in view.categories.items()
    }
    found = {at: name for at, (name, _) in levels.items() if categories[name]}
    for at, name in enumerate(column_names(view, range(values.shape[1]))):
        if at not in levels and (
            reading.column(name).kind == "date"
            or is_personal(name.partition("=")[0], pd.Series(values[:, at]))
        ):
            found[at] = name
    return found


def is_personal(name: str, column: pd.Series, is_label: bool = False) -> bool:
    """The user asked to see the labels, so only their values count, and less strictly."""
    known = column.dropna()
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", "" if is_label else name).lower()
    if known.empty or known.dtype.kind == "b":
        return False
    if column.dtype.kind == "M" or _PERSONAL.search(_HARMLESS.sub("", spaced)):
        return True
    some = known.iloc[:: len(known) // _INSPECTED_ROWS + 1]
    if column.dtype.kind in "iuf":
        is_numbered = _PERSON.fullmatch(spaced.removesuffix(" number")) and is_measurement(column)
        return bool(is_numbered) or _are_id_like(some.to_numpy(float))
    counts = known.value_counts()
    common = counts[counts > 1] if is_label else counts[counts >= _SHARED].iloc[:_MOST_CATEGORIES]
    return common.sum() < len(known) / 2 or _are_personal(as_text(some), spaced, is_label)


def _are_personal(cells: Array, name: str, is_label: bool) -> bool:
    """Whether these words are dates, ways to reach someone, or names of people."""
    words = [word.strip()[:_INSPECTED_LETTERS] for word in pd.unique(cells)]

    def share(test: Any) -> float:
        return len(list(filter(test, words))) / len(words)

    if (
        share(lambda word: is_date(word) or _CONTACT.fullmatch(word)) > _SOME
        or share(_OF_PEOPLE.search) > _SOME
    ):
        return True
    if is_label or share(_FULL_NAME.fullmatch) <= _MOST:
        return False
    # Kinds share a word, as "Plasma Cells" and "Mast Cells" do.
    commonest = max(Counter(" ".join(words).split()).values())
    return bool(_PERSON.search(name)) or (len(words) > _FEW_KINDS and commonest < len(words) / 2)


def _are_id_like(numbers: Array) -> bool:
    """Long whole numbers of much the same length that are not rounded, or a running number."""
    numbers = np.abs(numbers[np.isfinite(numbers)])
    if not len(numbers) or (numbers % 1).any():
        return False
    low, middle, high = np.quantile(numbers, [0.25, 0.5, 0.75])
    if middle >= _LEAST_ID and high < _ID_SPREAD * low and np.mean(numbers % 10 == 0) < _MOST:
        return True
    return len(numbers) >= _SHORTEST_RUN and len(np.unique(numbers)) == len(numbers) > np.ptp(
        numbers
    )
