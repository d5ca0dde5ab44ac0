"""What the name of a column says about its role."""

import re

from nearkin.data.labels import SURE_LABELS, letters

_SAMPLE = "sample|patient|subject|cell|node|vertex|barcode|donor|individual|participant|specimen"
_GENE = (  # And whatever else an assay measures, which its tables list down their side.
    "(ensembl|entrez)?(gene|transcript|feature|otu)(id|name|symbol)?|hugosymbol|idref|probe(set)?id"
)
_END = "(node)?(id|name)?"
_PATTERNS = {
    "id": rf"id|({_SAMPLE})(id|name)|barcode",  # Wherever it stands.
    "samples": rf"ids?|({_SAMPLE})s?(ids?|names?)?",
    "first": rf"|unnamed0|index|names?|rownames?|key|ids?|({_SAMPLE})s?(ids?|names?)?",
    "class": "|".join(SURE_LABELS),
    "feature": "(feature|variable|attribute|attr|gene|term|word|token|item|tag)s?(id|name)?",
    "gene": _GENE,
    "annotation": rf"{_GENE}|chr(om)?(osome)?|start|end|strand|length|description|taxonomy",
    "amount": "values?|counts?",
    "source": rf"(source|src|from|start){_END}|(node|id|vertex)[1a]",
    "target": rf"(target|dst|dest|destination|tgt|to|end){_END}|(node|id|vertex)[2b]",
    "weight": "(edge)?weights?|w|value|count|strength|(combined)?score|similarity",
    "counter": "|unnamed0|index|(edge)?id|key",
    "time": "time|timestamp|date|year",
    "total": "(grand)?totals?|sum|mean|average",
}
_ROLES = {role: re.compile(pattern) for role, pattern in _PATTERNS.items()}


def suggests(name: object, *roles: str) -> bool:
    """Whether the name is a usual one for any of the roles, whatever its case and punctuation."""
    plain = letters(name)
    return any(_ROLES[role].fullmatch(plain) for role in roles)


def ends_in_id(name: str) -> bool:
    return bool(re.search(r"[\W_](?i:id)$|[a-z]I[dD]$", name))


def is_bookkeeping(name: str) -> bool:
    """Whether a column is named like an id or a date, whose numbers measure nothing."""
    is_date = re.search(r"(?i)(^|[\W_])(date|datetime|timestamp)($|[\W_])", name)
    return bool(is_date) or ends_in_id(name) or suggests(name, "id")


def is_unnamed(name: str) -> bool:
    """Whether the name is none, or what pandas or R call a column that had none."""
    return bool(re.fullmatch(r"|index|Unnamed: [\d.]+|X(\.\d+)?|\.\.\.\d+", name))


def are_ends(names: list[str]) -> bool:
    """Whether two names can only head an edge list, as "node1" and "node2" need not."""
    is_pair = suggests(names[0], "source") and suggests(names[-1], "target")
    return is_pair and names[0][-1] not in "1aA"
