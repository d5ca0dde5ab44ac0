"""Whether the samples of each table are its rows or its columns."""

from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import as_names, is_blank, is_word, parse_numbers, text_positions
from nearkin.ingest.matching import numbering
from nearkin.ingest.names import are_genes, are_specimens, matches, quantities, suggest, suggests
from nearkin.ingest.spelling import are_alike, overlap
from nearkin.ingest.table import Table, with_role


def orient(tables: list[Table]) -> None:
    """Settle one table after another, the surest first, each by those that are settled."""
    for table in (table for table in tables if table.may_turn):
        if table.columns is not None and (fitted := table.options.fitted_columns):
            across = table.columns.isin(fitted).sum()
            if across != (down := 0 if table.ids is None else table.ids.isin(fitted).sum()):
                table.source.options = replace(table.options, transpose=bool(down > across))
        if table.options.transpose:
            turn(table)
    undecided = [table for table in tables if table.may_turn and table.options.transpose is None]
    undecided.sort(key=lambda table: not _is_named_for_features(table))
    stated = [table.ids for table in tables if table not in undecided]
    by_size = _turned_by_size(tables, undecided)
    for table in undecided:
        others = [other for other in tables if other is not table]
        if table in by_size or _is_turned(table, stated, others, undecided):
            table.note(f"the samples are the columns. If not, pass {table.flag('no-transpose')}.")
            turn(table)


def turn(table: Table) -> None:
    if table.is_frame and table.columns is not None:
        _keep_samples(table)
    names = table.ids if table.ids is None else table.ids.where(table.ids != "", "unnamed")
    if table.is_frame:
        numbers = np.arange(1, len(table.values) + 1).astype(str) if names is None else names
        table.values = _turned_frame(table).set_axis(numbers, axis=1)
    else:
        table.values = table.values.T
    table.ids = table.columns
    table.columns = names
    table.turned = True


def _turned_frame(table: Table) -> pd.DataFrame:
    """Numbers are parsed before the turn, while they lie in a few long columns."""
    frame = table.values
    texts = text_positions(table.values)
    if table.role != "features" or not len(texts) or any(d.kind in "mM" for d in set(frame.dtypes)):
        return pd.DataFrame(frame.to_numpy().T)
    named = [*table.options.roles.values(), *table.options.kinds]
    has_words = np.zeros(len(frame), bool) if table.ids is None else table.ids.isin(named)
    values = np.empty(frame.shape[::-1])
    for position, (name, cells) in enumerate(frame.items()):
        values[position], words = parse_numbers(cells, table.decimal, f"{table}, column {name!r}")
        has_words[words.index] = True
    parts = [
        pd.DataFrame(values[:, ~has_words], columns=np.flatnonzero(~has_words)),
        pd.DataFrame(frame[has_words].to_numpy(object).T, columns=np.flatnonzero(has_words)),
    ]
    return pd.concat(parts, axis=1).sort_index(axis=1)


def _is_turned(
    table: Table, stated: list[pd.Index | None], others: list[Table], undecided: list[Table]
) -> bool:
    """The `stated` ids of samples come first, then its own names, then the other tables."""
    rows = table.ids
    columns = table.columns
    options = table.options
    if columns is None or overlap(rows, *stated):
        return False
    if overlap(columns, *stated):
        return True
    if columns.isin(options.roles.values()).any():
        return False
    samples = [other.ids for other in others]
    tops = [other.columns for other in others if other in undecided and not other.turned]
    if rows is None:
        return overlap(columns, *samples)
    rows_match = overlap(rows, *samples)
    columns_match = overlap(columns, *samples, *tops)
    is_chosen = table.id_name == options.id_column
    says_samples = suggests(table.id_name, "samples")
    if _is_named_for_features(table) or _lists_genes(rows, columns):
        by_position = any(t.ids is None and (t in undecided or t.role == "graph") for t in others)
        is_turned = columns_match and not rows_match
        if not is_chosen:  # Genes are the samples only if nothing else can be joined.
            is_turned = columns_match or not (by_position or rows_match) or are_specimens(columns)
            is_turned = is_turned or are_alike(columns, tops, options.id_pattern)
        if not (is_turned and (suggests(table.id_name, "gene") or quantities(columns))):
            _doubt(table, is_turned, "its rows are named like genes or other features")
        return is_turned
    if not rows_match:
        if columns_match and not says_samples:
            return _is_better_turned(table, [o for o in others if o in undecided and not o.turned])
        sides = stated if says_samples else samples
        pattern = options.id_pattern
        if are_alike(columns, sides, pattern) and not are_alike(rows, sides, pattern):
            return True
    numbered = columns[_are_numbered(columns)]
    if not (is_chosen or says_samples) and len(rows) > len(columns) and len(numbered) > 5:
        if rows_match and overlap(columns, *tops):
            _doubt(table, False, "both its rows and its columns match those of another file")
        elif quantities(numbered):
            _doubt(table, False, "its columns are named like one quantity in many samples")
    return False


def _is_better_turned(table: Table, others: list[Table]) -> bool:
    """Where the same names lie crosswise in another file, either may be the turned one."""
    for other in others:
        if overlap(table.ids, other.columns) and other.ids is not None:
            ours = table.names.isin(other.ids).mean()
            theirs = other.names.isin(table.ids).mean()
            if ours == theirs:
                _doubt(table, True, f"its rows are the columns of {other}, and the reverse")
            return bool(ours >= theirs)
    return True


def _is_named_for_features(table: Table) -> bool:
    if suggests(table.id_name, "molecule") and not suggests(table.id_name, "gene"):
        return bool(quantities(table.names)) or _are_numbered(table.names).mean() > 0.5
    return suggests(table.id_name, "gene")


def _lists_genes(rows: pd.Index, columns: pd.Index) -> bool:
    if are_specimens(columns) and not are_specimens(rows):
        return True
    return are_genes(rows) and not are_genes(columns)


def _are_numbered(names: pd.Index) -> Array:
    return matches(names, r"\d") & ~matches(names, r"(?i)^\D*log(2|10)\D*$")


def _doubt(table: Table, is_turned: bool, reason: str) -> None:
    side, names = ("columns", table.names) if is_turned else ("rows", table.ids)
    examples = listing(() if names is None else names, 3)
    table.warn(
        f"{reason}. Its {side} ({examples}) were taken for the samples. Settle that with "
        f"{table.flag('transpose')} for the columns, or {table.flag('no-transpose')} for the rows."
    )


def _turned_by_size(tables: list[Table], undecided: list[Table]) -> list[Table]:
    """The matrices without names of which only the columns are as many as the samples."""
    bare = [table for table in undecided if table.ids is None and table.columns is None]
    sizes = [table.values.shape[0] for table in with_role(tables, "features") if table not in bare]
    for graph in with_role(tables, "graph") if bare else ():
        if graph.ids is not None and numbering(graph.ids, len(graph.ids)) is None:
            return []  # An edge list that leaves nodes out does not say how many there are.
        sizes.append(graph.values.shape[0])
    shapes = [table.values.shape for table in bare]
    if shapes and not sizes:
        n_rows, width = shapes[0]  # Tall matrices that differ in length are more likely a mistake.
        is_even = all(own[1] == width < own[0] for own in shapes)
        sizes = [n_rows] if is_even else [n_rows, width]
    n_samples = next((n for n in sizes if all(n in shape for shape in shapes)), None)
    return [table for table in bare if n_samples not in (None, table.values.shape[0])]


def _keep_samples(table: Table) -> None:
    """Drop the columns that describe the features, and so would become samples."""
    names = table.names
    is_chosen = table.options.columns is not None
    leaving = names.isin(table.options.ignore_columns) | _annotations(table.values)
    if len(runs := quantities(names[~leaving])) > 1:
        said = f"it has several quantities for each sample: {listing(runs)}."
        if not is_chosen:
            raise InputError(f"{table}: {said} Keep one, as with {table.flag('columns', runs[0])}.")
        table.warn(f"{said} Each column was taken for a sample.")
    if runs and not is_chosen:
        leaving |= ~np.array([fnmatchcase(name, runs[0].replace("[", "[[]")) for name in names])
    if leaving.any():
        table.note(f"left out {listing(names[leaving], 10)}: not samples.")
    table.drop(leaving)
    if (table.names == "").any():
        raise InputError(f"{table} has a column with no name. Give the sample an id.")
    odd = table.names[~_are_numbered(table.names)]
    if 0 < 3 * len(odd) < len(table.names) and not (is_chosen or runs):
        table.warn(
            f"the columns {listing(odd)} are named unlike the others, and were taken for samples "
            "too. If they describe the features, leave them out with --ignore-column."
        )


def _annotations(frame: pd.DataFrame) -> Array:
    """The columns so named, and words among numbers."""
    are_named = suggest(frame.columns, "annotation")
    are_words = np.zeros(frame.shape[1], bool)
    for position in text_positions(frame):
        cells = frame.iloc[:, position]
        head = as_names(cells[~is_blank(cells)][:20])
        are_words[position] = 2 * sum(map(is_word, head)) > len(head)
    return are_named | (are_words & (2 * are_words[~are_named].sum() < (~are_named).sum()))
