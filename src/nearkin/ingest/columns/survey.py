"""The answers of surveys: steps on a scale, such as "Strongly agree", and ticks in a box."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.reading import Column
from nearkin.ingest.columns.categorical import Categories, one_spelling
from nearkin.ingest.columns.column_type import LIKELY, Cells
from nearkin.ingest.columns.parsing import as_words, is_number

MIN_STEPS = 3  # Two levels have no order to lose.
MAX_STEPS = 30  # With their spellings.
# Some surveys write 1, or the option's number, for a tick. A fuller column is a constant with gaps.
MOST_NUMBERED = 0.85

# Each scale has its steps in rising order, with commas between words for the same step. A column
# uses some of them. "X" is any one quality, such as "likely", and "unX" its opposite.
_DEGREES = (
    "slightly,a little,a bit,mildly;somewhat,tend to,partly,partially;moderately;fairly,rather;"
    "quite;mostly;;very,strongly,highly;extremely;completely,totally,definitely,entirely"
)
_RISING = [degree.replace(",", " X,") + " X" for degree in _DEGREES.split(";")]
_FALLING = [step.replace("X", "unX") for step in reversed(_RISING)]
_SCALES = (
    ";".join([*_FALLING, "not at all X;not X;not very X,not so X,not too X;neutral", *_RISING]),
    "not at all;very little;slightly,a little,a little bit;somewhat,some;moderately,"
    "a moderate amount;quite a bit,quite a lot;a lot,very;very much,a great deal;extremely",
    "never;almost never,hardly ever;very rarely;rarely,seldom;occasionally;sometimes,"
    "some of the time;about half the time;fairly often;often,frequently;very often,very frequently;"
    "usually,most of the time;almost always;always,all of the time,all the time",
    "never;less than once a month,less often,rarely;yearly,once a year;monthly,once a month;"
    "a few times a month,several times a month;weekly,once a week;a few times a week,"
    "several times a week;daily,every day,once a day;several times a day",
    "not at all;several days;more than half the days;nearly every day",
    "terrible;very poor,very bad;poor,bad;below average;fair;average,neutral,ok,okay;satisfactory;"
    "above average;good;very good;excellent;outstanding",
    "none;very low;low;medium,moderate,average,normal,neutral;high;very high",
    "none;minimal;mild;moderate;severe;very severe",
    "much worse;worse;somewhat worse,slightly worse;about the same,the same,no change;"
    "somewhat better,slightly better;better;much better",
    "definitely not;probably not;maybe,possibly,might or might not,neutral;probably,probably yes;"
    "definitely,definitely yes",
)
_OPPOSITES = "difficult|hard|oppose|negative|bad|poor|false"  # Those without a prefix.
_NEUTRAL = re.compile(r"neither\b.*|.* nor .*|neutral\b.*|undecided")
_NO_ANSWER = re.compile(
    r"(?i)(i )?(do not|don.?t) know.*|not sure|unsure|no opinion|no answer|not applicable|"
    r"does not apply|(i )?prefer not to \w+|refused|skipped|unknown"
)


class Ordinals(Categories):
    """Levels that have an order. One feature counts the steps from 1."""

    note = "numbered the steps of {} from 1 ({})"

    def detect(self, cells: Cells) -> Column | None:
        if len(cells.distinct) > MAX_STEPS:
            return None
        steps = _steps(filter(self.is_answer, cells.distinct))
        if len(steps) < MIN_STEPS:
            return None
        reason = f"a scale from {steps[0]!r} to {steps[-1]!r}; no answer is a gap"
        return Column("ordinal", reason, steps)

    def is_answer(self, word: str | None) -> bool:
        return word is not None and not _NO_ANSWER.fullmatch(word)

    def read(self, texts: Array, column: Column) -> Array:
        return super().read(texts, column) @ _numbers(column)[:, None]

    def restore(self, cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
        return super().restore(cells, lacking, -abs(filled - _numbers(column)), column)


class Ticks(Categories):
    """One value or nothing, as 1 or 0."""

    note = "read {} as ticks ({})"

    def detect(self, cells: Cells) -> Column | None:
        if cells.asked or len(set(cells.head)) != 1 or len(cells.distinct) != 1:
            return None
        most_share = MOST_NUMBERED if is_number(cells.head[0]) else 1
        if 1 < len(cells.words) < most_share * len(cells.series):
            return Column("tick", "one value or nothing", tuple(cells.distinct))
        return None

    def encode(self, cells: Cells, column: Column) -> Array:
        block = super().encode(cells, column)
        block[pd.isna(as_words(cells.series))] = 0
        return block

    def restore(self, cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
        return super().restore(cells, lacking & (filled[:, 0] >= LIKELY), filled, column)


def _numbers(column: Column) -> Array:
    return np.arange(len(column.levels)) + 1


def _steps(words: Iterable[str]) -> tuple[str, ...]:
    """The words in rising order, with one spelling of each, if they are all on one scale."""
    plain = {word: " ".join(re.findall(r"[^\W\d]+", word.lower())) for word in one_spelling(words)}
    # The empty quality serves the scales that have no "X".
    for quality in sorted({"", *" ".join(plain.values()).split()}):
        phrases = {_generic(phrase, quality): word for word, phrase in plain.items()}
        for ranks in _RANKS:
            if len(phrases) == len(plain) and phrases.keys() <= ranks.keys():
                return tuple(phrases[phrase] for phrase in sorted(phrases, key=ranks.__getitem__))
    return ()


def _generic(phrase: str, quality: str) -> frozenset[str]:
    """Its words in any order, with "X" for the quality and "unX" for its opposite."""
    if _NEUTRAL.fullmatch(phrase):
        phrase = "neutral"
    elif quality:
        phrase = re.sub(rf"\b((un|dis|in|im|ir){quality}|{_OPPOSITES})\b", "unX", phrase)
        phrase = re.sub(rf"\b{quality}\b", "X", phrase)
    return frozenset(phrase.split())


_RANKS = [
    {
        frozenset(phrase.split()): rank
        for rank, step in enumerate(scale.split(";"))
        for phrase in step.split(",")
    }
    for scale in _SCALES
]
