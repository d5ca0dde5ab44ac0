"""What stays out of the page, which gets forwarded to people who never saw the data.

A column is personal if it holds names, addresses, dates or id-like numbers. Doubt counts as yes.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nearkin.analysis.associations import SIGNIFICANT, is_measurement
from nearkin.analysis.markers import Contrast
from nearkin.analysis.notation import sheet_words, table_reading
from nearkin.analysis.profiles import category_levels, column_names, described_views
from nearkin.analysis.survival import Outcome, Survival, survival_of
from nearkin.data.dataset import Array, Study, View, as_text
from nearkin.data.reading import TableReading, level_columns
from nearkin.ingest.columns.dates import is_date
from nearkin.ingest.columns.parsing import thinned
from nearkin.model.anonymity import FEWEST, rare_columns, rare_values
from nearkin.model.result import Result
from nearkin.numerics.rows import dense
from nearkin.report.figures.sheet import round_step
from nearkin.report.findings import sheet_of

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


class Screen:
    """What must stay out of the page of one study. All that is said of the samples passes it."""

    def __init__(self, study: Study, result: Result, anonymous: bool) -> None:
        self.anonymous = anonymous
        # The labels that guided the fit, and may not name a cluster.
        self.rare_labels = result.rare["labels"] if anonymous and result.rare else []
        self.withheld = set[str]()  # The names of the personal columns.
        self.sheet: dict[str, pd.Series] = {}  # The others of the sample sheet.
        self.labels: pd.Series | None = None  # That of the known labels.
        # By view, the features whose values may not be shown, and those that may not be named.
        self.hidden: dict[str, set[str]] = {}
        self._barred: dict[str, set[str]] = {}
        self._values = list(study.dataset.ids) if anonymous else []  # A note may quote them.
        for name, column in sheet_of(study).items():
            self._add_column(name, column, is_label=column is study.labels)
        for view in described_views(study.dataset):
            self._add_view(view, table_reading(study.dataset, view))
        self._words = {str(value)[:_QUOTED_LETTERS].strip() for value in self._values}

    def _add_column(self, name: str, column: pd.Series, is_label: bool) -> None:
        if is_personal(name, column, is_label):
            self.withheld.add(name)
            self._values.extend(column.dropna().unique())
            return
        if self.anonymous:
            column = without_rare_values(column)
        elif not is_label and column.dtype.kind not in "biuf":
            column = _without_levels(column, _SHARED)  # It may hold a name here and there.
        self.sheet[name] = column
        if is_label:
            self.labels = column

    def _add_view(self, view: View, reading: TableReading) -> None:
        personal = set(_personal_columns(view, reading))
        self.withheld |= personal
        # A cluster's rounded mean of a number tells of nobody, but a level may be a name.
        barred = set[str]()
        for name in self.withheld & view.categories.keys():
            barred.update(level_columns(name, view.categories[name]))
            self._values.extend(view.categories[name])
        if self.anonymous:
            rare = column_names(view)[rare_columns(view)]
            barred.update(rare)
            self._values.extend(rare if view.kind != "table" else ())
        self._barred[view.name] = barred
        self.hidden[view.name] = personal | barred

    def texts(self, texts: Iterable[str]) -> list[str]:
        """The notes or warnings, with … for each personal value that they quote."""

        def cover(quote: re.Match[str]) -> str:
            return "…" if quote[2].strip() in self._words else masked(quote[0])

        return [_QUOTED.sub(cover, text) for text in texts]

    def contrasts(self, found: list[Contrast]) -> list[Contrast]:
        kept = [each.take(~pd.Index(each.features).isin(self._barred[each.view])) for each in found]
        return list(map(_without_thin_means, kept)) if self.anonymous else kept

    def axis_features(self, table: pd.DataFrame) -> pd.DataFrame:
        pairs = zip(table["view"], table["feature"], strict=True)
        return table.loc[
            [view in self._barred and own not in self._barred[view] for view, own in pairs]
        ]


def masked(text: str) -> str:
    return _PHONE.sub("[number]", _EMAIL.sub("[e-mail]", text))


def rounded_survival(labels: Array, outcome: Outcome) -> Survival | None:
    """Each step of a curve is someone's time, so the curves and medians take rounded ones."""
    exact = survival_of(labels, outcome)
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


def _without_thin_means(contrast: Contrast) -> Contrast:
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


def _personal_columns(view: View, reading: TableReading) -> Iterator[str]:
    levels = category_levels(view)
    if view.kind == "words" or view.values.shape[1] - len(levels) > _TABLE_COLUMNS:
        return
    for name, own in view.categories.items():
        if is_personal(name, pd.Series(np.repeat(own, _SHARED))):
            yield name
    values = dense(view.values[thinned(np.flatnonzero(view.present), _INSPECTED_ROWS)])
    for at, name in enumerate(column_names(view)):
        if at not in levels and (
            reading.column(name).kind == "date"
            or is_personal(name.partition("=")[0], pd.Series(values[:, at]))
        ):
            yield name


def is_personal(name: str, column: pd.Series, is_label: bool = False) -> bool:
    """The user asked to see the labels, so only their values count, and less strictly."""
    known = column.dropna()
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", "" if is_label else name).lower()
    if known.empty or known.dtype.kind == "b":
        return False
    if column.dtype.kind == "M" or _PERSONAL.search(_HARMLESS.sub("", spaced)):
        return True
    some = thinned(known, _INSPECTED_ROWS)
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
    is_running = len(np.unique(numbers)) == len(numbers) > np.ptp(numbers)
    return is_running and len(numbers) >= _SHORTEST_RUN
