"""Whether a column holds names, addresses, dates or id-like numbers. Doubt counts as yes."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from nearkin.analysis.associations import is_measurement
from nearkin.data.dataset import Array
from nearkin.data.wording import as_text
from nearkin.ingest.columns.dates import is_date

SHARED = 3  # A word that fewer samples have may point to one person.
JUDGED = 2000
_MOST_CATEGORIES = 20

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


def is_personal(name: str, column: pd.Series, is_label: bool = False) -> bool:
    """The user asked to see the labels, so only their values count, and less strictly."""
    known = column.dropna()
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", "" if is_label else name).lower()
    if known.empty or known.dtype.kind == "b":
        return False
    if column.dtype.kind == "M" or _PERSONAL.search(_HARMLESS.sub("", spaced)):
        return True
    some = known.iloc[:: len(known) // JUDGED + 1]
    if column.dtype.kind in "iuf":
        is_numbered = _PERSON.fullmatch(spaced.removesuffix(" number")) and is_measurement(column)
        return bool(is_numbered) or _are_id_like(some.to_numpy(float))
    counts = known.value_counts()
    common = counts[counts > 1] if is_label else counts[counts >= SHARED].iloc[:_MOST_CATEGORIES]
    return common.sum() < len(known) / 2 or _are_personal(as_text(some), spaced, is_label)


def _are_personal(cells: Array, name: str, is_label: bool) -> bool:
    """Whether these words are dates, ways to reach someone, or names of people."""
    words = [word.strip()[:200] for word in pd.unique(cells)]
    if np.mean([is_date(word) or bool(_CONTACT.fullmatch(word)) for word in words]) > 0.3:
        return True
    if np.mean([bool(_OF_PEOPLE.search(word)) for word in words]) > 0.3:
        return True
    if is_label or np.mean([bool(_FULL_NAME.fullmatch(word)) for word in words]) <= 0.8:
        return False
    # Kinds share a word, as "Plasma Cells" and "Mast Cells" do.
    commonest = max(Counter(part for word in words for part in word.split()).values())
    return bool(_PERSON.search(name)) or (len(words) > 5 and commonest < len(words) / 2)


def _are_id_like(numbers: Array) -> bool:
    """Long whole numbers of much the same length that are not rounded, or a running number."""
    numbers = np.abs(numbers[np.isfinite(numbers)])
    if not len(numbers) or (numbers % 1).any():
        return False
    low, middle, high = np.quantile(numbers, [0.25, 0.5, 0.75])
    if middle >= 1e5 and high < 5 * low and np.mean(numbers % 10 == 0) < 0.8:
        return True
    return len(numbers) >= 20 and len(np.unique(numbers)) == len(numbers) > np.ptp(numbers)
