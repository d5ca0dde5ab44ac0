"""A column of the sample sheet as levels that a figure or a table can show."""

import numpy as np
import pandas as pd
from sklearn.metrics.cluster import contingency_matrix

from nearkin.data.dataset import Array
from nearkin.data.wording import as_text
from nearkin.report.style import FAINT, MUTED, OTHER_PALETTE, other_color


def as_levels(column: pd.Series, limit: int = len(OTHER_PALETTE)) -> tuple[Array, dict[str, str]]:
    """Each sample's level, with the rarest merged past `limit`, and the levels' colours."""
    words = pd.Series(as_text(column))
    common = words.value_counts().index[:limit]
    shown = words.where(words.isin(common), "(other)").where(words.notna(), "(unknown)")
    # Numbers go in the order of their values, and words in that of the alphabet.
    order = pd.DataFrame({"number": pd.to_numeric(common, errors="coerce"), "word": common})
    names = order.sort_values(["number", "word"])["word"]
    colors = {name: other_color(number) for number, name in enumerate(names)}
    rest = {"(other)": MUTED, "(unknown)": FAINT}
    return shown.to_numpy(), colors | {name: rest[name] for name in rest if (shown == name).any()}


def cross_table(
    labels: Array, column: pd.Series, limit: int
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The count of each level in each cluster, and the levels' colours."""
    labels, column = labels[labels >= 0], column[labels >= 0]
    levels, colors = as_levels(column, limit)
    counts = contingency_matrix(pd.Index(colors).get_indexer(levels), labels)
    table = pd.DataFrame(counts, list(colors), np.unique(labels))
    return table.reindex(columns=range(labels.max() + 1), fill_value=0), colors
