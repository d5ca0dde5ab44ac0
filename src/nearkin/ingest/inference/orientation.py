"""Whether the samples of each table are its rows or its columns."""

from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import SHORT_LIST, InputError, listing
from nearkin.ingest.columns.parsing import (
    as_names,
    is_blank,
    is_word,
    mostly,
    parse_numbers,
    place_of,
    text_positions,
)
from nearkin.ingest.matching import are_alike, numbering, overlap
from nearkin.ingest.names import (
    are_genes,
    are_specimens,
    matches,
    numbered_names,
    quantities,
    suggest,
    suggests,
)
from nearkin.ingest.source import ASIDE
from nearkin.ingest.table import Table, ids_by_table, with_role

FEW_SAMPLES = 5  # No more numbered columns are no sign of samples.
ODD_SHARE = 1 / 3  # Of the columns. If fewer lack a number, those may be no samples.
LOOKED_AT = 20  # Cells that show whether a column holds words.


def orient(tables: list[Table]) -> None:
    """Settle one table after another, the surest first, each by those that are settled."""
    undecided = []
    for table in tables:
        if table.may_transpose:
            _orient_as_fitted(table)
            if table.options.transpose:
                transpose(table)
            elif table.options.transpose is None:
                undecided.append(table)
    undecided.sort(key=_is_named_for_features, reverse=True)
    stated = [table.ids for table in tables if table not in undecided]
    by_size = _transposed_by_size(tables, undecided)
    for table in undecided:
        others = [other for other in tables if other is not table]
        if table in by_size or _is_transposed(table, stated, others, undecided):
            table.note(f"the samples are the columns. If not, pass {table.flag('no-transpose')}.")
            transpose(table)


def _orient_as_fitted(table: Table) -> None:
    """In a table of new samples, the features are on the side that has more of the fit's."""
    fitted = table.options.fitted_columns
    if fitted and table.columns is not None:
        across = table.columns.isin(fitted).sum()
        down = 0 if table.ids is None else table.ids.isin(fitted).sum()
        if across != down:
            table.source.options = replace(table.options, transpose=bool(down > across))


def transpose(table: Table) -> None:
    names = None if table.ids is None else table.ids.where(table.ids != "", "unnamed")
    if table.is_frame:
        if table.columns is not None:
            _keep_samples(table)
        table.values = _transposed_frame(table)
        table.values.columns = numbered_names(table.n_columns) if names is None else names
    else:
        table.values = table.values.T
    table.ids = table.columns
    table.columns = names
    table.transposed = True


def _transposed_frame(table: Table) -> pd.DataFrame:
    """Numbers are parsed first, while they lie in a few long columns."""
    frame = table.values
    if not table.is_view or not len(text_positions(frame)):
        return pd.DataFrame(frame.to_numpy().T)
    named = table.options.named_columns
    has_words = np.zeros(len(frame), bool) if table.ids is None else table.ids.isin(named)
    values = np.empty(frame.shape[::-1])
    for position, (_, cells) in enumerate(frame.items()):
        values[position], words = parse_numbers(cells, table.decimal, place_of(cells, str(table)))
        has_words[words.index] = True
    numbers = pd.DataFrame(values).loc[:, ~has_words]
    texts = pd.DataFrame(frame[has_words].to_numpy(object).T, columns=np.flatnonzero(has_words))
    return numbers.join(texts).sort_index(axis=1)


def _is_transposed(
    table: Table, stated: list[Any], others: list[Table], undecided: list[Table]
) -> bool:
    """The `stated` ids of samples come first, then its own names, then the other tables."""
    rows = table.ids
    columns = table.columns
    if columns is None or overlap(rows, *stated):
        return False
    if overlap(columns, *stated):
        return True
    if columns.isin(table.options.roles.values()).any():
        return False
    samples = [other.ids for other in others]
    if rows is None:
        return overlap(columns, *samples)
    upright = [other for other in others if other in undecided and not other.transposed]
    tops = [other.columns for other in upright]
    rows_match = overlap(rows, *samples)
    columns_match = overlap(columns, *samples, *tops)
    pattern = table.options.id_pattern
    is_chosen = table.id_name == table.options.id_column
    if _is_named_for_features(table) or _lists_genes(rows, columns):
        if is_chosen:
            is_transposed = columns_match and not rows_match
        else:  # Genes are the samples only if nothing else can be joined.
            is_transposed = (
                columns_match
                or not rows_match
                or are_specimens(columns)
                or are_alike(columns, tops, pattern)
            )
        if not (is_transposed and (suggests(table.id_name, "gene") or quantities(columns))):
            _doubt(table, is_transposed, "its rows are named like genes or other features")
        return is_transposed
    says_samples = suggests(table.id_name, "samples")
    if not rows_match:
        if columns_match and not says_samples:
            return _is_better_transposed(table, upright)
        sides = stated if says_samples else samples
        if are_alike(columns, sides, pattern) and not are_alike(rows, sides, pattern):
            return True
    numbered = columns[_are_numbered(columns)]
    is_tall = len(rows) > len(columns) and len(numbered) > FEW_SAMPLES
    is_unclear = (rows_match and overlap(columns, *tops)) or quantities(numbered)
    if is_tall and is_unclear and not (is_chosen or says_samples):
        _doubt(table, False, "both its rows and its columns could be the samples")
    return False


def _is_better_transposed(table: Table, others: list[Table]) -> bool:
    """Where the same names lie crosswise in another file, either may be the transposed one."""
    for other in others:
        if overlap(table.ids, other.columns) and other.ids is not None:
            lead = table.names.isin(other.ids).mean() - other.names.isin(table.ids).mean()
            if not lead:
                _doubt(table, True, f"its rows are the columns of {other}, and the reverse")
            return lead >= 0
    return True


def _is_named_for_features(table: Table) -> bool:
    return suggests(table.id_name, "gene") or (
        suggests(table.id_name, "molecule")
        and (bool(quantities(table.names)) or 2 * _are_numbered(table.names).mean() > 1)
    )


def _lists_genes(rows: pd.Index, columns: pd.Index) -> bool:
    if are_specimens(columns) and not are_specimens(rows):
        return True
    return are_genes(rows) and not are_genes(columns)


def _are_numbered(names: pd.Index) -> Array:
    return matches(names, r"\d") & ~matches(names, r"(?i)^\D*log(2|10)\D*$")


def _doubt(table: Table, is_transposed: bool, reason: str) -> None:
    side, cure = ("columns", "no-transpose") if is_transposed else ("rows", "transpose")
    table.warn(
        f"{reason}. Its {side} were taken for the samples. If that is wrong, pass "
        f"{table.flag(cure)}."
    )


def _transposed_by_size(tables: list[Table], undecided: list[Table]) -> list[Table]:
    """The matrices without names of which only the columns are as many as the samples."""
    bare = [table for table in undecided if table.ids is None and table.columns is None]
    # An edge list that leaves nodes out does not say how many there are.
    nodes = ids_by_table(with_role(tables, "graph")).values()
    if not bare or any(numbering(ids, len(ids)) is None for ids in nodes):
        return []
    sizes = [table.n_rows for table in tables if table.role not in ASIDE and table not in bare]
    shapes = [table.values.shape for table in bare]
    if not sizes:
        n_rows, width = shapes[0]  # Tall matrices that differ in length are more likely a mistake.
        are_tall = all(shape[1] == width < shape[0] for shape in shapes)
        sizes = [n_rows] if are_tall else [n_rows, width]
    for n_samples in sizes:
        if all(n_samples in shape for shape in shapes):
            return [table for table in bare if table.n_rows != n_samples]
    return []


def _keep_samples(table: Table) -> None:
    """Drop the columns that describe the features, and so would become samples."""
    names = table.names
    is_chosen = table.options.columns is not None
    leaving = names.isin(table.options.ignore_columns) | _annotations(table.values)
    runs = [] if is_chosen else quantities(names[~leaving])
    if len(runs) > 1:
        raise InputError(
            f"{table}: it has several quantities for each sample: {listing(runs)}. Keep one, as "
            f"with {table.flag('columns', runs[0])}."
        )
    if runs:
        leaving |= [not fnmatchcase(name, runs[0].replace("[", "[[]")) for name in names]
    if leaving.any():
        table.note(f"left out {listing(names[leaving], SHORT_LIST)}: not samples.")
    table.drop(leaving)
    if "" in table.names:
        raise InputError(f"{table} has a column with no name. Give the sample an id.")
    odd = table.names[~_are_numbered(table.names)]
    if 0 < len(odd) < ODD_SHARE * table.n_columns and not (is_chosen or runs):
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
        are_words[position] = mostly(is_word, as_names(cells[~is_blank(cells)][:LOOKED_AT]))
    others = are_words[~are_named]
    return are_named | are_words if 2 * others.sum() < len(others) else are_named
