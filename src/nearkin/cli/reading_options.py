"""The flags that say how to read files."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from nearkin.cli.options import Text, Texts, flag

if TYPE_CHECKING:
    from nearkin.ingest.options import ReadOptions

_ROLES = "Roles of columns"
_FILES = "Reading files"
_EDGES = "Reading edges"


@dataclass(frozen=True)
class Roles:
    metadata: Annotated[
        Path | None, flag(_ROLES, "--metadata FILE", "A sample sheet: joined by id, never fitted.")
    ] = None
    label_column: Annotated[
        Text, flag(_ROLES, "--label-column NAME", "Known classes: only to score and colour.")
    ] = None
    batch: Annotated[Text, flag(_ROLES, "--batch COLUMN", "Batches, to correct for.")] = None
    time_column: Annotated[
        Text, flag(_ROLES, "--time-column NAME", "Survival or follow-up time. Never fitted.")
    ] = None
    event_column: Annotated[
        Text, flag(_ROLES, "--event-column NAME", "Whether the event occurred. Never fitted.")
    ] = None
    ignore_columns: Annotated[
        Texts, flag(_ROLES, "--ignore-column NAME", "A column to leave out. Repeats.")
    ] = None
    category_columns: Annotated[
        Texts, flag(_ROLES, "--category-column NAME", "A column of categories. Repeats.")
    ] = None
    number_columns: Annotated[
        Texts, flag(_ROLES, "--number-column NAME", "A column whose numbers are all real. Repeats.")
    ] = None
    text_columns: Annotated[
        Texts, flag(_ROLES, "--text-column NAME", "A column of prose. Repeats.")
    ] = None
    text_model: Annotated[
        Text,
        flag(
            _ROLES,
            "--text-model NAME",
            "A sentence-transformers model, for a second view of prose.",
        ),
    ] = None


@dataclass(frozen=True)
class Files:
    per_file: Annotated[
        Texts,
        flag(
            _FILES,
            "--for FILE:OPTION",
            "A reading option for one file only, as in rna.csv:transpose or "
            "sheet.tsv:id-column=SAMPLE_ID. Repeats.",
        ),
    ] = None
    id_column: Annotated[
        Text,
        flag(_FILES, "--id-column NAME|none", "The column of ids, or none to join by position."),
    ] = None
    id_pattern: Annotated[
        Text,
        flag(
            _FILES,
            "--id-pattern REGEX",
            "Keep of each id what this matches, or its first group: '^.{12}' for TCGA patients.",
        ),
    ] = None
    match_ids: Annotated[
        Literal["exact", "loose"] | None,
        flag(
            _FILES,
            "--match-ids exact|loose",
            "loose ignores case, punctuation and leading zeros. By default only R's changes to "
            "names are undone.",
        ),
    ] = None
    columns: Annotated[
        Text,
        flag(
            _FILES,
            "--columns PATTERN",
            "Keep only these columns of a view's file: 'LFQ intensity *', or a regular expression.",
        ),
    ] = None
    missing_values: Annotated[
        Texts, flag(_FILES, "--missing-value TEXT", "What stands for a gap, such as 0. Repeats.")
    ] = None
    zero_rows: Annotated[
        Literal["absent", "keep"] | None,
        flag(
            _FILES, "--zero-rows absent|keep", "Whether a sample that is all zero lacks the view."
        ),
    ] = None
    long: Annotated[
        Text,
        flag(
            _FILES,
            "--long COLUMNS|none",
            "A long table's columns of samples, features, values and perhaps views, with commas.",
        ),
    ] = None
    unlisted: Annotated[
        Literal["zero", "missing"] | None,
        flag(_FILES, "--unlisted zero|missing", "What a pair is that a long table does not list."),
    ] = None
    transpose: Annotated[
        bool | None, flag(_FILES, "--transpose/--no-transpose", "Samples are the columns.")
    ] = None
    header: Annotated[
        bool | None, flag(_FILES, "--header/--no-header", "The first row holds names.")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, flag(_FILES, "--decimal .|,", "The decimal mark.")
    ] = None
    encoding: Annotated[Text, flag(_FILES, "--encoding NAME", "Of text files, if not UTF-8.")] = (
        None
    )
    sheet: Annotated[Text, flag(_FILES, "--sheet NAME", "The sheet of a workbook.")] = None
    variables: Annotated[
        Texts, flag(_FILES, "--variable NAME", "A part of a .mat, .npz or .h5mu. Repeats.")
    ] = None
    layer: Annotated[
        Text, flag(_FILES, "--layer NAME", "An AnnData layer, or raw, in place of X.")
    ] = None
    obsm: Annotated[Text, flag(_FILES, "--obsm NAME", "An AnnData .obsm, in place of X.")] = None
    backed: Annotated[
        bool, flag(_FILES, "--backed", "Read .h5ad and .h5mu files in blocks, as large ones are.")
    ] = False
    raw_ids: Annotated[
        bool, flag(_FILES, "--raw-ids", "Neither add nor undo the spreadsheet escape.")
    ] = False


@dataclass(frozen=True)
class Edges:
    source: Annotated[Text, flag(_EDGES, "--source COLUMN", "Where an edge starts.")] = None
    target: Annotated[Text, flag(_EDGES, "--target COLUMN", "Where an edge ends.")] = None
    weight: Annotated[Text, flag(_EDGES, "--weight COLUMN|none", "Its weight.")] = None
    distances: Annotated[
        bool | None,
        flag(_EDGES, "--distances/--no-distances", "Smaller numbers mean closer nodes."),
    ] = None
    bipartite: Annotated[
        bool | None,
        flag(
            _EDGES, "--bipartite/--no-bipartite", "The ends are two kinds, as users and films are."
        ),
    ] = None


def read_options(*groups: Roles | Files | Edges) -> "ReadOptions":
    from nearkin.ingest.options import ReadOptions

    given: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for group in groups
        for name, value in vars(group).items()
        if value is not None
    }
    return ReadOptions(**given)
