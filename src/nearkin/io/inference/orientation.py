"""Whether the samples of each table are its rows or its columns."""

import warnings
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from nearkin.data.cells import NO_NUMBER, as_names, is_word, parse_numbers, text_positions
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.names import (
    are_genes,
    are_specimens,
    matches,
    quantities,
    suggest,
    suggests,
)
from nearkin.data.wording import listing
from nearkin.io.inference.matching import as_row_numbers, overlap
from nearkin.io.inference.spelling import are_alike
from nearkin.io.table import Table, with_role

Names = list[pd.Index | None]


def orient(tables: list[Table]) -> None:
    """Turn the tables that the user says to, or whose samples only match the others' that way."""
    loose = [table for table in with_role(tables, "features") if not table.oriented]
    for table in loose:
        if table.columns is not None and (fitted := table.options.fitted_columns):
            across, down = (
                0 if x is None else x.isin(fitted).sum() for x in (table.columns, table.ids)
            )
            if across != down:
                table.source.options = replace(table.options, transpose=bool(down > across))
        if table.options.transpose:
            turn(table)
    undecided = [table for table in loose if table.options.transpose is None]
    turned: list[Table] = []
    for table in sorted(undecided, key=lambda table: not _is_named_for_features(table)):
        if _is_turned(table, tables, undecided, turned):
            turned.append(table)
    for table in turned + _turned_by_size(tables, undecided):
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
    table.ids, table.columns, table.turned = table.columns, names, True


def _turned_frame(table: Table) -> pd.DataFrame:
    """Numbers are parsed before the turn, while they lie in a few long columns."""
    frame, texts = table.values, text_positions(table.values)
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
    table: Table, tables: list[Table], undecided: list[Table], turned: list[Table]
) -> bool:
    """The files whose samples are known come first, then its own names, then the other tables."""
    rows, columns = table.ids, table.columns
    known = [other.ids for other in tables if other not in undecided]
    if _among(rows, known):
        return False
    if _among(columns, known):
        return True
    if overlap(columns, pd.Index(table.options.roles.values())):
        return False
    others = [other for other in undecided if other is not table]
    samples = [other.columns if other in turned else other.ids for other in others]
    if rows is None or columns is None:
        return _among(columns, samples)
    if _is_named_for_features(table) or _lists_genes(rows, columns):
        by_position = any(t.ids is None for t in (*others, *with_role(tables, "graph")))
        return _features_are_rows(table, others, samples, by_position)
    says_samples = suggests(table.id_name, "samples")
    if not _among(rows, samples):
        if not says_samples and _among(columns, samples + [other.columns for other in others]):
            return _is_better_turned(table, [other for other in others if other not in turned])
        known += [] if says_samples else samples
        if _alike(table, columns, known) and not _alike(table, rows, known):
            return True
    is_told = says_samples or table.id_name == table.options.id_column
    if not is_told and len(rows) > len(columns) and _are_numbered(columns).sum() > 5:
        if _among(rows, samples) and _among(columns, [other.columns for other in others]):
            _doubt(table, False, "both its rows and its columns match those of another file")
        elif quantities(columns[_are_numbered(columns)]):
            _doubt(table, False, "its columns are named like one quantity in many samples")
    return False


def _features_are_rows(
    table: Table, others: list[Table], samples: Names, by_position: bool
) -> bool:
    """For rows named like genes: unless the user calls them ids, or only they can be joined."""
    tops = [other.columns for other in others]
    rows_match, columns_match = _among(table.ids, samples), _among(table.columns, samples + tops)
    if table.id_name == table.options.id_column:
        is_turned = columns_match and not rows_match
    else:
        is_turned = columns_match or not (by_position or rows_match) or are_specimens(table.names)
        is_turned = is_turned or _alike(table, table.columns, tops)
    is_sure = suggests(table.id_name, "gene") or bool(quantities(table.names))
    if not (is_turned and is_sure):
        _doubt(table, is_turned, "its rows are named like genes or other features")
    return is_turned


def _is_better_turned(table: Table, others: list[Table]) -> bool:
    """Where the same names lie crosswise in another file, either may be the turned one."""
    for other in others:
        if overlap(table.ids, other.columns) and other.ids is not None:
            ours, theirs = table.names.isin(other.ids).mean(), other.names.isin(table.ids).mean()
            if ours == theirs:
                _doubt(table, True, f"its rows are the columns of {other}, and the reverse")
            return bool(ours >= theirs)
    return True


def _among(names: pd.Index | None, sides: Names) -> bool:
    return any(overlap(names, side) for side in sides)


def _alike(table: Table, names: pd.Index | None, sides: Names) -> bool:
    return any(are_alike(names, side, table.options.id_pattern) for side in sides)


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
    rows, columns = (listing(() if x is None else x, 3) for x in (table.ids, table.columns))
    sides = [f"rows ({rows})", f"columns ({columns})"]
    flags = [table.flag("no-transpose"), table.flag("transpose")]
    warnings.warn(
        f"{table}: {reason}. Its {sides[is_turned]} were taken for the samples: confirm that with "
        f"{flags[is_turned]}, or pass {flags[not is_turned]} to take its {sides[not is_turned]}.",
        stacklevel=2,
    )


def _turned_by_size(tables: list[Table], undecided: list[Table]) -> list[Table]:
    bare = [table for table in undecided if table.ids is None and table.columns is None]
    sizes = [table.values.shape[0] for table in with_role(tables, "features") if table not in bare]
    for graph in with_role(tables, "graph") if bare else ():
        n_nodes = graph.values.shape[0]
        if graph.ids is not None and as_row_numbers(graph.ids, n_nodes) is None:
            return []  # An edge list that leaves nodes out does not say how many there are.
        sizes.append(n_nodes)
    shapes = [table.values.shape for table in bare]
    for n_samples in sizes or (shapes[0] if shapes else ()):
        if all(n_samples in shape for shape in shapes):
            # Equally wide matrices of different lengths are more likely a mistake.
            is_even = not sizes and len({width for _, width in shapes}) == 1
            if is_even and n_samples < min(shapes)[0]:
                return []
            return [table for table in bare if table.values.shape[0] != n_samples]
    return []


def _keep_samples(table: Table) -> None:
    """Drop the columns that describe the features, and so would become samples."""
    names, is_chosen = table.names, table.options.columns is not None
    leaving = names.isin(table.options.ignore_columns) | _annotations(table.values)
    runs = quantities(names[~leaving])
    if len(runs) > 1:
        said = f"{table} has several quantities for each sample: {listing(runs)}."
        if not is_chosen:
            raise InputError(f"{said} Keep one, as with {table.flag('columns', runs[0])}.")
        warnings.warn(f"{said} Each column was taken for a sample.", stacklevel=2)
    if runs and not is_chosen:
        leaving |= ~np.array([fnmatchcase(name, runs[0].replace("[", "[[]")) for name in names])
    if leaving.any():
        table.note(f"left out {listing(names[leaving], 10)}: not samples.")
    table.drop(leaving)
    if (table.names == "").any():
        raise InputError(f"{table} has a column with no name. Give the sample an id.")
    odd = table.names[~_are_numbered(table.names)]
    if 0 < 3 * len(odd) < len(table.names) and not (is_chosen or runs):
        warnings.warn(
            f"{table}: the columns {listing(odd)} are named unlike the others, and were taken for "
            "samples too. If they describe the features, leave them out with --ignore-column, or "
            "name the samples with --columns.",
            stacklevel=2,
        )


def _annotations(frame: pd.DataFrame) -> Array:
    """The columns so named, and words among numbers."""
    are_words = np.zeros(frame.shape[1], dtype=bool)
    for position in text_positions(frame):
        cells = frame.iloc[:, position]
        head = as_names(cells[:20])
        head = head if any(head) else as_names(cells[cells.notna() & (cells != "")][:20])
        filled = [cell for cell in head if cell not in NO_NUMBER]
        are_words[position] = 2 * sum(map(is_word, filled)) > len(filled)
    are_named = suggest(frame.columns, "annotation")
    is_rare = 2 * are_words[~are_named].sum() < (~are_named).sum()
    return are_named | (are_words & is_rare)
