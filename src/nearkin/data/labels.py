"""The names under which published data sets keep their true classes."""

import re

# In a table, only these are never measurements.
SURE_LABELS = (
    *("gnd", "truth", "truelabel", "truelabels", "groundtruth", "labels", "label", "class"),
    *("trueclass", "classlabel", "modularityclass"),
)
# Where a file has several, the first counts.
LABELS = (
    *("y", "gt", *SURE_LABELS, "classes", "classid", "nodelabel", "nodelabels", "target"),
    *("targets", "group", "community", "club", "block", "cluster"),
)
_PUNCTUATION = re.compile(r"[\W_]+")


def letters(name: object) -> str:
    """A name without its case and punctuation."""
    return _PUNCTUATION.sub("", str(name)).lower()


def is_label_name(name: object) -> bool:
    """Whether a variable or a node attribute is named like classes."""
    return letters(name) in LABELS
