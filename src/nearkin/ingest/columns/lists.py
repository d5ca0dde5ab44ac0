"""Several answers in one cell, as in "comedy;family"."""

import re
from collections import Counter
from collections.abc import Iterable

SEPARATORS = ";|,/"
_BRACKETS = re.compile(r"[\[{(](.*)[\]})]", re.DOTALL)  # As Python and JSON write a list.
_QUOTED = re.compile(r"(['\"])(.+?)\1")


def answers(cell: str, separator: str) -> list[str]:
    listed = _BRACKETS.fullmatch(cell)
    if listed and (quoted := _QUOTED.findall(cell)):
        return [answer.strip() for _, answer in quoted]
    parts = (listed[1] if listed else cell).split(separator)
    return [answer for part in parts if (answer := part.strip())]


def find_separator(cells: Iterable[str]) -> str | None:
    """The mark between the answers of these distinct cells, or None if they are no lists."""
    cells = list(cells)
    return next((mark for mark in SEPARATORS if _are_lists(cells, mark)), None)


def _are_lists(cells: list[str], separator: str) -> bool:
    """Answers are short and recur in other company. Unlike "Smith, Ann", they have no set place."""
    if sum(separator in cell for cell in cells) < max(1, len(cells) / 10):
        return False
    lists = [answers(cell, separator) for cell in cells]
    mentions = Counter(answer for listed in lists for answer in listed)
    recur = 1.9 * len(mentions) <= mentions.total()
    are_short = (
        sum(len(answer.split()) * n for answer, n in mentions.items()) <= 6 * mentions.total()
    )
    places = {place for listed in lists for place in enumerate(listed)}
    return recur and are_short and len(places) > 1.2 * len(mentions)
