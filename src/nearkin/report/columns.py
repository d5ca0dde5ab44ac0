"""A column of the sample sheet, as a measurement or as levels that a figure can show."""

import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.wording import as_text
from nearkin.report.style import FAINT, MUTED, PALETTE


def as_levels(column: pd.Series) -> tuple[Array, dict[str, str]]:
    """Each sample's level, with the rarest merged when colours run out, and the levels' colours."""
    words = pd.Series(as_text(column))
    common = words.value_counts().index[: len(PALETTE)]
    shown = words.where(words.isin(common), "(other)").where(words.notna(), "(unknown)")
    # Numbers go in the order of their values, and words in that of the alphabet.
    order = pd.DataFrame({"number": pd.to_numeric(common, errors="coerce"), "word": common})
    colors = dict(zip(order.sort_values(["number", "word"])["word"], PALETTE, strict=False))
    rest = {"(other)": MUTED, "(unknown)": FAINT}
    return shown.to_numpy(), colors | {name: rest[name] for name in rest if (shown == name).any()}
