"""A long list of edges in Parquet or in text, read in blocks. Its first rows say what is what."""

import warnings
from dataclasses import dataclass, replace
from io import BytesIO
from typing import IO, Any

import numpy as np
import pandas as pd

from nearkin.data.edge_blocks import IN_MEMORY, LARGE_GRAPH_EDGES
from nearkin.data.errors import InputError
from nearkin.ingest.columns.parsing import as_ids
from nearkin.ingest.edge_lists import in_blocks, survey
from nearkin.ingest.formats.delimited import load_text
from nearkin.ingest.formats.parquet import as_table, open_parquet, row_groups
from nearkin.ingest.graphs import EDGES
from nearkin.ingest.inference.edges import ADDRESSES, LOOKED_AT, end_positions
from nearkin.ingest.inference.raw_tables import from_table
from nearkin.ingest.inference.relations import described_by
from nearkin.ingest.names import matches, plainly_spaced
from nearkin.ingest.source import Source
from nearkin.ingest.table import Table

TEXT_BYTES = 1 << 23  # Of a block.


def parquet_edges(source: Source) -> Table | None:
    """None if the edges are few, or are no list."""
    from dask import delayed

    dataset = open_parquet(source)
    source.assume(header=True)
    head = as_table(dataset.head(LOOKED_AT), source)
    if dataset.count_rows() <= LARGE_GRAPH_EDGES or not (names := _used_columns(head)):
        return None
    tables = (delayed(group.to_table)(dataset.schema, names) for group in row_groups(dataset))
    return _graph(head, [table.to_pandas(ignore_metadata=True) for table in tables])


def text_edges(source: Source) -> Table | None:
    """None if the edges are few, or are no list."""
    from dask import delayed
    from dask.bytes import read_bytes

    if source.size() < 2 * TEXT_BYTES:
        return None
    if source.path.suffix.lower() != source.suffix:
        raise InputError(f"{source} cannot be read in blocks while it is compressed. Unpack it.")
    _, (blocks,) = read_bytes(source.path.resolve(), b"\n", blocksize=TEXT_BYTES, sample=False)
    part = _Part(source.path, source.role, source.options, notes=source.notes)
    head = replace(part.parsed(blocks[0].compute()), source=source)
    given = head.names
    if not (names := _used_columns(head)):
        return None
    positions = (head.names if head.columns is None else given).get_indexer(names)
    later = replace(part, options=replace(part.options, header=False))
    parts = [later if head.columns is None else part] + [later] * (len(blocks) - 1)
    tables = (delayed(own.parsed)(block) for own, block in zip(parts, blocks, strict=True))
    return _graph(head, [table.values.iloc[:, positions] for table in tables])


@dataclass(eq=False)
class _Part(Source):
    """Some whole lines of a file."""

    lines: bytes = b""

    def parsed(self, lines: bytes) -> Table:
        return load_text(replace(self, lines=lines))

    def open(self) -> IO[bytes]:
        return BytesIO(self.lines)

    def size(self) -> float:
        return len(self.lines)


def _used_columns(head: Table) -> list[str]:
    """The two ends, and any weights. There are none if the rows are not edges."""
    if head.n_rows > head.n_columns:
        # Some rows of a sorted list look like two kinds of node.
        with warnings.catch_warnings(action="ignore"):
            from_table(head, head.source)
    if not head.listed:
        return []
    ends = head.names[end_positions(head)]
    options = head.options
    is_typed = described_by(head, ~head.names.isin(ends)) != (None, None)
    if is_typed or options.directed or options.bipartite or options.distances:
        raise InputError(
            f"{head}: edges in blocks cannot have relations, signs, a direction, two kinds of node "
            "or distances. To take them as plain edges, pass --relation none --no-directed "
            f"--no-bipartite --no-distances. Or {IN_MEMORY}."
        )
    return [*ends, *filter(None, [head.label])]


def _graph(head: Table, frames: list[Any]) -> Table:
    ends, lengths = survey(frames)
    nodes, ids = pd.factorize(plainly_spaced(as_ids(ends)))
    if np.any(ids == ""):
        raise InputError(f"{head}: an edge has only one end, or none. Complete or remove it.")
    if matches(ids, ADDRESSES).any():
        raise InputError(f"{head}: an end lists several addresses. Split them, or {IN_MEMORY}.")
    head.note(f"read its {lengths.sum():,} rows in blocks. Their direction is not used.")
    edges = in_blocks(frames, lengths, ends, nodes, len(ids), str(head))
    return head.as_graph({EDGES: edges}, ids)
