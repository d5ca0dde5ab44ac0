"""Several rows for a sample, such as purchases or visits, made into one: --per.

The rows are encoded first, as those of any table are. So the mean of a category's one-hot columns
is the share of each level, and new files get the fit's levels.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array, View
from nearkin.data.errors import SHORT_LIST, InputError, listing
from nearkin.data.matrices import LazyRows, as_matrix, stacked
from nearkin.data.reading import Column
from nearkin.ingest.columns.column_type import MAX_LEVELS, Cells
from nearkin.ingest.columns.parsing import is_text
from nearkin.ingest.columns.vectorizer import decide
from nearkin.ingest.containers import check_unique
from nearkin.ingest.names import (
    MANY_COLUMNS,
    are_bookkeeping,
    suggest,
    unique_names,
)
from nearkin.ingest.table import Table, ids_by_table, with_role

N_ROWS = "number of rows"  # The name of that feature.
MIN_REPEATS = 1.5  # Rows for each value of a column that looks like the owner of several.
MIN_OWNERS = 10  # Fewer values are a category, such as whether one is a member.
_OWNERS = ("actor", "buyer", "samples")
_MEANING = "the means of its numbers, the shares of its categories and its number of rows"


def count_items(table: Table) -> None:
    """Make categories of the codes that many samples share, such as the products of orders.

    A table of single rows would leave them out. Beyond the commonest, they are gaps.
    """
    names = table.names
    are_ids = are_bookkeeping(names)
    may_be = np.where(are_ids, suggest(names, "item"), table.values.dtypes.map(is_text))
    is_told = names.isin(table.options.named_columns)
    for position in np.flatnonzero(may_be & ~is_told).tolist():
        cells = table.column(position)
        if not are_ids[position] and decide(Cells(cells, table.decimal, str(table))).kind != "name":
            continue
        n_owners = pd.Series(table.ids).groupby(cells.to_numpy()).nunique()
        if not n_owners.mean() >= MIN_REPEATS:
            continue
        if len(n_owners) > MAX_LEVELS:
            table.note(f"only the {MAX_LEVELS} commonest values of {cells.name!r} are counted.")
            common = n_owners.nlargest(MAX_LEVELS).index
            table.values.isetitem(position, cells.where(cells.isin(common)))
        asked = (*table.options.category_columns, cells.name)
        table.source.options = replace(table.options, category_columns=asked)


def pool_rows(tables: list[Table], per: str | None) -> None:
    """Leave each encoded table, and each sheet, with one row for each id.

    The column `per` has become the ids of the tables that have it.
    """
    if per is None:
        for table in with_role(tables, "features"):
            _offer_pooling(table)
        return
    for table, names in ids_by_table([t for t in tables if t.role != "graph"]).items():
        rows, ids = pd.factorize(names.where(names != ""))
        if table.is_view:
            _pool_views(table, rows, per)
        else:
            table.values = constant_columns(table, rows)
        table.ids = ids


def constant_columns(sheet: Table, rows: Array) -> pd.DataFrame:
    """By sample, the columns on which its rows agree. `rows` has each row's sample, or -1."""
    by_sample = sheet.values[rows >= 0].groupby(rows[rows >= 0])
    varies = (by_sample.nunique() > 1).any()
    for flag, name in sheet.options.roles.items():
        if varies.get(name):
            raise InputError(
                f"{sheet}: column {name!r} differs among the rows of one sample, but {flag} needs "
                f"one value for each. Make them agree, or pass --ignore-column in place of {flag}."
            )
    if varies.any():
        shown = listing(sheet.names[varies], SHORT_LIST)
        sheet.note(f"the columns {shown} differ among a sample's rows, and are not kept.")
    return by_sample.first().loc[:, ~varies]


def _offer_pooling(table: Table) -> None:
    """Name --per where ids repeat, or where a column looks like the customer of many orders."""
    if owner := _likely_owner(table):
        table.note(f"each row is a sample. For one sample of each {owner!r}, pass --per {owner!r}.")
    if table.ids is not None and table.id_name and not table.transposed:
        per = owner or table.id_name
        cure = f" To make one sample of each, with {_MEANING}, pass --per {per!r}."
        check_unique(table.ids, str(table), cure)


def _likely_owner(table: Table) -> str | None:
    """A column whose values repeat: named like people, or else codes, unless the ids repeat."""
    frame = table.whole
    if frame is None or table.options.fitted:
        return None
    names = frame.columns.difference(table.options.roles.values(), sort=False)
    if len(names) > MANY_COLUMNS:  # Ids is a gene too.
        names = names.intersection(table.reading.columns)
    offered = list(names[suggest(names, *_OWNERS)])
    if not offered and (table.ids is None or table.ids.is_unique):
        offered = [name for name in names if table.reading.column(name).kind == "name"]
    counts = frame[offered].nunique()
    return next(iter(counts.index[counts.between(MIN_OWNERS, len(frame) / MIN_REPEATS)]), None)


def _pool_views(table: Table, rows: Array, per: str) -> None:
    kept = np.flatnonzero(rows >= 0)
    if not len(kept) or any(isinstance(view.values, LazyRows) for view in table.views):
        raise InputError(
            f"{table}: --per needs rows with a value in {per!r}, in a file that fits in memory and "
            "is not read in blocks."
        )
    if n_lacking := len(rows) - len(kept):
        table.note(f"left out {n_lacking:,} rows without a {per!r}.")
    sizes = np.bincount(rows[kept])
    if sizes.max() > 1:
        table.note(f"made {len(sizes):,} samples of {len(kept):,} rows, each with {_MEANING}.")
    members = sparse.csr_array((np.ones(len(kept)), (rows[kept], kept)), (len(sizes), len(rows)))
    views = [_pooled(view, members) for view in table.views]
    fitted = table.options.fitted
    is_counted = N_ROWS in fitted.tables[table.name].columns if fitted and views else np.ptp(sizes)
    # Beside columns without names, the count could not be told from them in new samples.
    if is_counted and views and views[0].name == table.name and views[0].columns:
        values = as_matrix(stacked([views[0].values.T, sizes[None]]).T, str(table))
        names = tuple(unique_names([*views[0].columns, N_ROWS]))
        views[0] = replace(views[0], values=values, columns=names)
        columns = {**table.reading.columns, N_ROWS: Column(reason="made by --per")}
        table.reading = replace(table.reading, columns=columns)
    table.views = tuple(views)
    table.whole = None  # What is imputed is the pooled view, and not the file's rows.


def _pooled(view: View, members: sparse.csr_array) -> View:
    """`members` is samples by rows. Words add up, and all else is averaged without its gaps."""
    members = members.multiply(view.present).tocsr()
    members.eliminate_zeros()
    sizes = members.sum(axis=1)
    values = view.values
    texts = view.texts
    if texts is not None:
        values = members @ values
        texts = np.array([" ".join(texts[own]) or None for own in members.tolil().rows], object)
    elif sparse.issparse(values):
        values = sparse.diags_array(1 / np.maximum(sizes, 1)) @ members @ values
    else:
        with np.errstate(invalid="ignore"):  # Where no row has a value, the mean is a gap.
            values = (members @ np.nan_to_num(values)) / (members @ ~np.isnan(values))
    return replace(view, values=values, present=sizes > 0, texts=texts, categories={})
