"""Tables in text: CSV, TSV and their relatives.

Arrow parses every cell. It knows nothing of comments, short rows or aligned columns, so the lines
are evened out on their way to it.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat, takewhile
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import NO_NUMBER, clean, is_word
from nearkin.ingest.columns.text import is_prose
from nearkin.ingest.inference.header import HEAD_ROWS, Layout, Row, find_layout
from nearkin.ingest.names import suggests
from nearkin.ingest.source import BYTES_PER_CELL, Source, check_fits
from nearkin.ingest.table import Table

MAX_LINE = 32_000_000  # Characters, of a line or of a cell.
BLOCK = 1 << 16  # Characters.
# GEO describes a series matrix in lines that start with "!", and QIIME the columns of a sheet.
_NO_ROW = re.compile(r"[#%][#%\s]|[#%]?$|```|![Ss](eries|ample)_|#q2:| +$")
# NetworkX ends each line of an edge list with a dictionary.
_EDGE_DATA = re.compile(r" \{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}$")

Record = tuple[int, str, int]  # The number of a line, its text, and its cells: 0 for a comment.


def load_text(source: Source) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    with source.text() as text:
        above = list(takewhile(_NO_ROW.match, _lines(text, source))) or [""]
        if above[0].startswith("% bip "):  # So KONECT marks them.
            source.assume(bipartite=True)
        filled = (line for line in _lines(text, source) if line.strip() and not _NO_ROW.match(line))
        sample = list(islice(filled, HEAD_ROWS))
        if not (delimiter := _delimiter(sample, source.suffix)):
            source.note("each line is read as one text.")
            frame = pd.DataFrame({"text": list(filter(None, map(clean, _lines(text, source))))})
            return Table(source, frame, columns=frame.columns, oriented=False)
        records = _records(text, delimiter, source)
        head = ((number, _cells([line], delimiter)) for number, line, width in records if width)
        layout = find_layout(head, source, _commented_header(above[-1], delimiter))
        n_rows = source.size() * len(sample) / len("\n".join(sample))
        check_fits(n_rows * len(layout.names) * BYTES_PER_CELL, source)
        return parse(_evened(text, layout, delimiter, source), layout, delimiter, source)


def parse(lines: Iterable[str], layout: Layout, delimiter: str, source: Source) -> Table:
    """The table of lines that all have the layout's width."""
    keys = list(map(str, range(len(layout.names))))
    data = io.BytesIO()
    longest = max((data.write(f"{line}\n".encode()) for line in lines), default=0)
    data.write(b"\n")  # Arrow refuses an empty file.
    block_size = max(1 << 22, len(keys) << 10, 2 * longest)  # Each makes an array per column.

    def read(numbers: list[int], gaps: set[str]) -> pa.Table:
        types = {keys[position]: pa.float64() for position in numbers}
        return arrow_csv.read_csv(
            pa.py_buffer(data.getvalue()),
            arrow_csv.ReadOptions(column_names=keys, block_size=block_size),
            arrow_csv.ParseOptions(delimiter=delimiter),
            arrow_csv.ConvertOptions(
                column_types=types | {keys[position]: pa.string() for position in layout.text},
                null_values=list(gaps),
                decimal_point=layout.decimal or ".",
            ),
        )

    try:  # Left to find the types itself, Arrow takes 3 to 6 times as long on a wide table.
        parsed = read(layout.numbers, layout.gaps)
    except pa.ArrowInvalid:  # There are words among the numbers after all.
        parsed = read([], NO_NUMBER)
    data.close()
    frame = _as_frame(parsed)
    del parsed
    pa.default_memory_pool().release_unused()
    frame.columns = layout.names
    columns = frame.columns if layout.has_header else None
    return Table(source, frame, columns=columns, oriented=False, decimal=layout.decimal)


def as_line(cells: Row, delimiter: str) -> str:
    quoted = ('"' + cell.replace('"', '""').replace("\n", " ") + '"' for cell in cells)
    return delimiter.join(quoted)


def _as_frame(parsed: pa.Table) -> pd.DataFrame:
    types = {
        n: pa.float64() for n, kind in enumerate(parsed.schema.types) if pa.types.is_null(kind)
    }
    for position, kind in enumerate(parsed.schema.types):
        # With a gap among them they would be floats, and long ones would lose digits.
        has_gaps = pa.types.is_int64(kind) and parsed[position].null_count
        if has_gaps and pc.max(pc.abs(parsed[position])).as_py() >= 2**53:
            types[position] = pa.string()
    if types:
        fields = (f.with_type(types.get(n, f.type)) for n, f in enumerate(parsed.schema))
        parsed = parsed.cast(pa.schema(fields))
    return parsed.to_pandas(date_as_object=False)


def _blocks(text: TextIO, source: Source) -> Iterator[list[str]]:
    """The lines from the start of the file, some at a time."""
    text.seek(0)
    while block := text.read(BLOCK):
        if len(rest := text.readline(MAX_LINE)) == MAX_LINE:
            raise InputError(
                f"{source} has a line of over {MAX_LINE:,} characters, which is the limit. "
                "Save the table with its longer side as the rows."
            )
        yield (block + rest).replace("\ufeff", "").replace("\0", "").removesuffix("\n").split("\n")


def _lines(text: TextIO, source: Source) -> Iterator[str]:
    return chain.from_iterable(_blocks(text, source))


def _delimiter(sample: list[str], suffix: str) -> str | None:
    """The mark that gives most rows one width, or None for prose. A space must be far better."""
    lines = [_EDGE_DATA.sub("", line) for line in sample]
    is_table = suffix in (".csv", ".tsv")
    # In a CSV file of one column, a space belongs to the words.
    has_words = is_table and any(is_word(word) for line in lines[1:] for word in line[:400].split())
    shares = {}
    for mark in "\t;|," if has_words else "\t;|, ":
        own = lines if any(mark in line for line in lines) else []
        widths = [len(row) for row in csv.reader(own, delimiter=mark, skipinitialspace=True)]
        even = Counter(width for width in widths if width > 1)
        shares[mark] = (even.total() + max(even.values(), default=0)) / max(2 * len(widths), 1)
    best = max(shares, key=lambda mark: shares[mark] * (0.6 if mark == " " else 1))
    if shares["\t"] < 0.5 and shares[best] < 0.9 and is_prose("", lines):
        return "\x1f" if is_table else None  # One column, below its header.
    return best if shares[best] > 0.3 else ","


def _commented_header(comment: str, delimiter: str) -> Row:
    """The comment just above the table, which is where NumPy writes a header."""
    row = [clean(cell) for cell in comment.lstrip("#% ").strip().split(delimiter)]
    is_remark = delimiter == " " and not any(suggests(c, "id", "source", "class") for c in row)
    return row if all(map(is_word, row)) and not is_remark else []


def _cells(lines: Iterable[str], delimiter: str) -> Row:
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _records(
    text: TextIO, delimiter: str, source: Source, layout: Layout | None = None
) -> Iterator[Record]:
    """Each row on one line, on which every delimiter outside quotes parts two cells."""
    lines = _numbered(_blocks(text, source), delimiter, layout)

    def until_closed(number: int, line: str) -> Iterator[str]:
        yield line + "\n"
        yield from (more + "\n" for _, more in lines)
        raise InputError(
            f"{source}, line {number}: a quote does not close. Correct it, or copy it again."
        )

    for number, line in lines:
        if layout and "\n" in line:  # A whole block.
            yield number, line, len(layout.names)
            continue
        if delimiter == " ":
            line = " ".join(_EDGE_DATA.sub(lambda match: f" {match[1] or 1}", line).split())
        if _NO_ROW.match(line) or (delimiter == " " and line[0] in "#%"):
            yield number, line, 0
        elif '"' in line and not _is_simply_quoted(line, delimiter):
            cells = _cells(until_closed(number, line), delimiter)
            yield number, as_line(cells, delimiter), len(cells)
        else:
            yield number, line, line.count(delimiter) + 1


def _numbered(
    blocks: Iterable[list[str]], delimiter: str, layout: Layout | None
) -> Iterator[tuple[int, str]]:
    """Each line with its number, or a whole block if its lines are plain and of the right width."""
    marks = [*'"#%!`', *(("  ", "\t", "\n ", " \n", "}") if delimiter == " " else ())]
    number = 1
    for lines in blocks:
        block = "\n".join(lines)
        counts = set(map(str.count, lines, repeat(delimiter)))
        is_even = layout and number > layout.n_above and counts == {len(layout.names) - 1} != {0}
        padded = f"\n{block}\n"
        if is_even and not any(mark in padded for mark in marks):
            yield number, block
        else:
            yield from enumerate(lines, number)
        number += len(lines)


def _is_simply_quoted(line: str, delimiter: str) -> bool:
    parts = line.split('"')
    is_closed = len(parts) % 2 == 1
    return is_closed and delimiter not in "".join(parts[1::2]) and f'{delimiter} "' not in line


def _evened(text: TextIO, layout: Layout, delimiter: str, source: Source) -> Iterator[str]:
    """The rows of data, each with a cell for every column."""
    n_columns = len(layout.names)
    short = list[int]()
    comments = list[str]()
    last = 0
    for number, line, width in _records(text, delimiter, source, layout):
        if number <= layout.n_above:
            continue
        if width != n_columns:
            if not width or line.isspace():
                comments += filter(None, [line.strip()])
                continue
            cells = line.split() if width == 1 else []  # Spaces typed in place of tabs.
            cells = cells if len(cells) == n_columns else _cells([line], delimiter)
            if any(map(str.strip, cells[n_columns:])):
                raise InputError(
                    f"{source}, line {number}: {width} cells, but the table has {n_columns} "
                    "columns. Remove the extra ones, or quote a cell that holds the separator."
                )
            short += [number] * (len(cells) < n_columns)
            line = as_line(cells[:n_columns] + [""] * (n_columns - len(cells)), delimiter)
        last = number
        yield line
    # Many short rows are a way of writing, and one is a slip.
    if short == [last] or (len(short) == 1 and source.role == "features"):
        raise InputError(
            f"{source}, line {short[0]}: the row has fewer cells than the others. Add the missing "
            "ones, empty if their values are unknown; or if the file is cut off, copy it again."
        )
    if short:
        source.note(f"{len(short):,} short rows, from line {short[0]} on, end in empty cells.")
    if comments:
        source.note(f"skipped the comments {listing(comments, 2)}.")
