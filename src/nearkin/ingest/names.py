"""The names of columns and rows: whether they are any, and what they say about their role."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from nearkin.data.dataset import Array
from nearkin.ingest.columns.parsing import mostly, thinned

MANY_COLUMNS = 100
MAX_CONTROL_SHARE = 0.5
MIN_RUN = 3  # So many columns of one quantity are one for each sample.
MIN_GENE_FAMILIES = 4
LOOKED_AT = 5000  # Names that show whether they are genes or specimens.
# The names of true classes. In a table, only these are never measurements.
SURE_LABELS = (
    "gnd|truth|truelabel|truelabels|groundtruth|labels|label|class|trueclass|classlabel"
    "|modularityclass"
)
# Where a file has several, the first counts.
LABELS = (
    f"y|gt|{SURE_LABELS}|classes|classid|nodelabel|nodelabels|target|targets|group|community|club"
    "|block|cluster"
).split("|")
# Spaces that look like the plain one, and marks that take no room: of a soft hyphen, a possible
# break, the direction of writing or the byte order.
_SPACES = "[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]"
_UNSEEN = "[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
_PADDING = " \u200c\u200d"  # Within a word these joiners change how Persian and emoji look.
# The probes of CosMx, Xenium and MERSCOPE that match no gene. Surveys use the second names too.
_CONTROL = r"(?i)^(NegPrb|SystemControl|FalseCode|NegControl|(Unassigned|Deprecated)Codeword)"
_MAY_BE_CONTROL = r"(?i)^(Negative|Blank)[-_. ]?\d+$"
_PUNCTUATION = re.compile(r"[\W_]+")
_SAMPLE = (
    "sample|patient|subject|cell|node|vertex|barcode|donor|individual|participant|specimen"
    "|respondent"
)
_GENE = (  # And whatever else an assay measures, which its tables list down their side.
    "(ensembl|entrez)?(gene|transcript|feature|otu)(id|name|symbol)?|hugosymbol|idref|probe(set)?id"
)
_END = "(node)?(id|name)?"
_QUANTITY = (
    "intensity|abundances?|ibaq|quantity|area|height|tpm|fpkm|rpkm|cpm|counts?|signal|beta|pval"
    "|expression|expr|concentration"
)
_PATTERNS = {
    "id": rf"id|({_SAMPLE})(id|name)|barcode|responseid",  # Wherever it stands.
    "samples": rf"ids?|({_SAMPLE})s?(ids?|names?)?",
    "first": rf"|unnamed0|index|names?|rownames?|key|ids?|({_SAMPLE})s?(ids?|names?)?",
    "class": SURE_LABELS,
    "feature": "(feature|variable|attribute|attr|gene|term|word|token|item|tag)s?(id|name)?",
    "gene": _GENE,
    # Mostly features, but some studies cluster these.
    "molecule": "(pg|majority)?(protein|peptide|metabolite|lipid|analyte|mirna|probe|cpg|asv|taxon"
    "|marker|antibody|gene)s?(groups?|ids?|names?|accessions?)?",
    "annotation": rf"{_GENE}|chr(om)?(osome)?|start|end|strand|length|description|taxonomy",
    "amount": "values?|counts?",
    "quantity": f"{_QUANTITY}|measurement|level|result",
    "view": "(view|assay|modality|omics?|layer|block|datatype)(name)?",
    "source": rf"(source|src|from|start|origin){_END}|(node|id|vertex)[1a]",
    "target": rf"(target|dst|dest|destination|tgt|to|end){_END}|(node|id|vertex)[2b]",
    "weight": "(edge)?weights?|w|value|count|strength|(combined)?score|similarity",
    "distance": ".*(distance|dissimilarity)s?(km|m)?|dist|length|cost",
    "actor": "(user|customer|client|reviewer|reader|student|author|actor|member)s?(id)?",
    "item": "(item|movie|film|product|book|song|track|artist|anime|business|paper|course)s?(id)?",
    "counter": "|unnamed0|index|(edge)?id|key|.*(edge|interaction|link|transaction|record|row)id",
    "personal": ".*(address|street|email|phone|url|(sur|first|last|full|given|family)name).*"
    f"|authors?|({_SAMPLE}|customer|client|user|contact|employee|student|author|person)?s?names?",
    "time": "time|timestamp|date|year",
    # What survey software records of each response, and of that what nothing else is called.
    "paradata": "(start|end|recorded|submit)date|datestamp|status|progress|finished|lastpage|seed"
    "|durationinseconds|distributionchannel|(user|start)language|location(lat|long)itude"
    "|externalreference|collectorid",
    "survey": "recordeddate|distributionchannel|collectorid|startlanguage",
    "buyer": "(account|household|card|buyer|shopper|visitor|cust)(id|no|number)?",
    # What starts a further row of header.
    "subheader": "units?|uom|description|question|string|text|compositeelementref",
    "total": "(grand)?totals?|sum|mean|average",
}
_ENDS_IN_ID = r"[[:punct:] ][Ii][Dd]$|[a-z]I[dD]$"
_DATE = r"(?i)(^|[[:punct:] ])(date|datetime|timestamp)($|[[:punct:] ])"
_ANGLE = (
    r"(?i:longitude|azimuth|wind[_ .]?dir|(^|[\W_])(lon|lng|long|bearing|heading)(_?deg\w*|\d)?$)"
    "|[a-z](Lon|Lng)$"
)
_QUALIFIED = rf"(?:{_QUANTITY})(?:[\W_]+(?:corrected|count|normali[sz]ed|scaled|grouped))*"
_FAMILIES = (
    (re.compile(rf"(?i)((?:.*?[\W_])?{_QUALIFIED}[\W_]+)[^\W_]"), "{}*"),
    (
        re.compile(rf"(?i).+?((?:[\W_](?:maxlfq|lfq|unique|total|spectral))*[\W_]{_QUALIFIED})$"),
        "*{}",
    ),
)
_ACCESSION = re.compile(
    r"^(ENS[A-Z]*[GTP]\d{6}|cg\d{8}$|\d+_(\w_)?at$|ILMN_\d|[a-z]{3}-(mi[rR]|let)-|AT\dG\d{5})"
)
_SYMBOL = re.compile(r"(?i)(RP[LS]|SLC|ZNF|ZFP|KRT|COL|TMEM|FAM|CCDC|CYP|CXCL|MAPK|ATP|CDK|WNT)\d")
_SPECIMEN = re.compile(r"^(TCGA[-.]\w\w[-.]|GTEX[-.]|GSM\d{4}|[SED]RR\d{5})|[ACGT]{16}([-.]\d+)?$")
# A word for one end of an edge: that for the other end, and a third that would make it a series.
_OTHER_END = {"a": "b", "1": "2", "bait": "prey", "from": "to", "source": "target", "src": "dst"}
_THIRD = {"a": "c", "1": "3"}


def is_numbering(index: pd.Index) -> bool:
    """Whether the index is the 0, 1, 2, ... that pandas gives to what has no names."""
    return isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index)))


def lacks_ids(index: pd.Index) -> bool:
    """Whether the index is row numbers, perhaps filtered or shuffled."""
    return index.name is None and index.dtype.kind == "i"


def unique_names(columns: Iterable[Any]) -> list[str]:
    """Names as text, with repeats numbered: a, a.1, a.2."""
    names = list(map(str, columns))
    taken = set(names)
    repeats = Counter[str]()
    for position in np.flatnonzero(pd.Index(names).duplicated()):
        name = names[position]
        while names[position] in taken:
            repeats[name] += 1
            names[position] = f"{name}.{repeats[name]}"
    return names


def numbered_names(width: int) -> list[str]:
    """What the columns are called without a header."""
    return list(map(str, range(1, width + 1)))


def plainly_spaced(ids: Any) -> pd.Index:
    """Ids without the differences of spacing that nobody can see."""
    ids = pd.Index(ids)
    if infer_dtype(ids) != "string" or ids.hasnans or "".join(ids.to_numpy()).isascii():
        return ids
    return rewritten(ids, {_SPACES: " ", _UNSEEN: ""}).str.strip(_PADDING)


def rewritten(ids: Any, rules: dict[str, str]) -> pd.Index:
    """With each regular expression replaced in turn."""
    keys = _strings(ids)
    for pattern, replacement in rules.items():
        keys = pc.replace_substring_regex(keys, pattern, replacement)
    return pd.Index(keys.to_numpy(zero_copy_only=False))


def letters(name: object) -> str:
    """A name without its case and punctuation."""
    return _PUNCTUATION.sub("", str(name)).lower()


def is_label_name(name: object) -> bool:
    """Whether a variable or a node attribute is named like classes."""
    return letters(name) in LABELS


def suggests(name: object, *roles: str) -> bool:
    """Whether the name is a usual one for any of the roles, whatever its case and punctuation."""
    return any(re.fullmatch(_PATTERNS[role], letters(name)) for role in roles)


def suggest(names: Any, *roles: str) -> Array:
    """`suggests` for each of many names."""
    plain = pc.utf8_lower(pc.replace_substring_regex(_strings(names), r"[[:punct:] ]+", ""))
    return matches(plain, f"^({'|'.join(_PATTERNS[role] for role in roles)})$")


def matches(names: Any, pattern: str) -> Array:
    return pc.match_substring_regex(_strings(names), pattern).to_numpy(zero_copy_only=False)


def ends_in_id(name: str) -> bool:
    return bool(matches([name], _ENDS_IN_ID)[0])


def are_bookkeeping(names: Any) -> Array:
    """Those named like classes, ids, a survey's own records, or dates beside many measurements."""
    names = _strings(names)
    are_dates = matches(names, _DATE) & (len(names) > MANY_COLUMNS)
    roles = ("id", "class", "paradata") if suggest(names, "survey").any() else ("id", "class")
    return are_dates | matches(names, _ENDS_IN_ID) | suggest(names, *roles)


def are_controls(names: Any, is_panel: bool) -> Array:
    """Which columns are named like the control probes of a panel of genes."""
    are_sure = matches(names, _CONTROL)
    is_panel = is_panel or bool(are_sure.any()) or len(names) > MANY_COLUMNS
    are_named = are_sure | (matches(names, _MAY_BE_CONTROL) & is_panel)
    return are_sure if are_named.sum() > MAX_CONTROL_SHARE * len(names) else are_named


def are_angles(names: Any) -> Array:
    """Which columns are named like longitudes or compass directions."""
    return matches(names, _ANGLE)


def is_date_name(name: str) -> bool:
    return bool(matches([name], _DATE)[0])


def is_unnamed(name: str) -> bool:
    """Whether the name is none, or what pandas or R call a column that had none."""
    return bool(re.fullmatch(r"|index|Unnamed: [\d.]+|X(\.\d+)?|\.\.\.\d+", name))


def are_ends(names: list[str]) -> bool:
    """Whether two names can only head an edge list, as "node1" and "node2" need not."""
    is_pair = suggests(names[0], "source") and suggests(names[-1], "target")
    return is_pair and names[0][-1] not in "1aA"


def paired(names: Sequence[str]) -> list[tuple[int, int]]:
    """The columns that say the same of either end of an edge: "Gene A" and "Gene B"."""
    words = [re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name) for name in names]
    positions = {tuple(map(str.lower, own)): position for position, own in enumerate(words)}
    pairs = []
    for own, position in positions.items():
        for at, word in enumerate(own):
            second = (*own[:at], _OTHER_END.get(word, ""), *own[at + 1 :])
            third = (*own[:at], _THIRD.get(word, ""), *own[at + 1 :])
            if second in positions and third not in positions and len(own) > 1:
                pairs.append((position, positions[second]))
    return pairs


def quantities(names: Any) -> list[str]:
    """Patterns for the runs of columns that hold one quantity for each sample: "Intensity *"."""
    found = Counter(
        form.format(match[1])
        for name in np.asarray(names)[matches(names, f"(?i){_QUANTITY}")]
        for pattern, form in _FAMILIES
        if (match := pattern.match(name))
    )
    runs = [pattern for pattern, count in found.most_common() if count >= MIN_RUN]
    return sorted(runs, key=lambda pattern: "LFQ" not in pattern)  # Those are normalised.


def are_genes(names: Any) -> bool:
    """Whether names are mostly accessions of genes or probes, or have several gene families."""
    names = thinned(names, LOOKED_AT)
    families = {match[1].upper() for match in map(_SYMBOL.match, names) if match}
    return len(families) >= MIN_GENE_FAMILIES or mostly(_ACCESSION.match, names)


def are_specimens(names: Any) -> bool:
    """Whether names are mostly barcodes of cells, or of samples in the public archives."""
    return mostly(_SPECIMEN.search, thinned(names, LOOKED_AT))


def _strings(names: Any) -> pa.Array:
    if isinstance(names, pa.Array):
        return names
    return pa.array(names if infer_dtype(names) == "string" else list(map(str, names)), pa.string())
