"""Tables of cells that may hold anything: CSV, TSV and their relatives, and Excel workbooks.

Arrow parses every cell. It knows nothing of comments, short rows or line breaks in a cell, so a row
that has any of those is mended on its way there. All other text is passed on as it is.
"""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, compress, filterfalse, islice, repeat, takewhile
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from nearkin.data.errors import LONG_LIST, InputError, listing
from nearkin.ingest.columns.parsing import MAX_EXACT, NO_NUMBER, clean, decimal_mark, is_word
from nearkin.ingest.columns.text import is_prose
from nearkin.ingest.inference.header import HEAD_ROWS, Layout, Row, find_layout, padded, reach
from nearkin.ingest.names import suggests
from nearkin.ingest.source import BYTES_PER_CELL, Source, check_fits, zipped_size
from nearkin.ingest.table import Table

MAX_LINE = 32_000_000  # Characters, of a line or of a cell.
BLOCK = 1 << 16  # Characters that are checked at a time.
ARROW_BLOCK = 1 << 22  # Bytes.
ARROW_BYTES_PER_COLUMN = 1 << 10  # Each block makes an array per column, so wide ones are larger.
USUAL_GAPS = ("", "NA")  # Arrow needs 8 kB a column for all of them, which a wide table is spared.
WORKBOOK_GROWTH = 3  # Of its XML, when it is read.
LINE_START = 400  # Characters that show whether a line has words.
# A delimiter's score is 1 if it gives every line the same number of cells, and 0 if it splits none.
MIN_SCORE = 0.3
TAB_SCORE = 0.5  # Prose has no tabs, so a few make a table.
SURE_SCORE = 0.9
SPACE_DISCOUNT = 0.6  # Spaces also occur inside cells.

# GEO describes a series matrix in lines that start with "!", and QIIME the columns of a sheet.
_NO_ROW = re.compile(r"[#%][#%\s]|[#%]?$|```|![Ss](eries|ample)_|#q2:| +$")
_COMMENT = re.compile(rf"(?m)\n(?:{_NO_ROW.pattern})")
_SPACED_COMMENT = re.compile(rf"(?m)\n(?:[#%]|{_NO_ROW.pattern})")
# NetworkX ends each line of an edge list with a dictionary.
_EDGE_DATA = re.compile(r" \{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}$")
_UNTIDY = ("  ", "\t", "\n ", " \n", "}")  # Where spaces part the cells.

Lines = Iterator[tuple[int, str]]  # Each with its number.


def load_text(source: Source) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    comments = list(takewhile(_NO_ROW.match, _lines(source))) or [""]
    if comments[0].startswith("% bip "):  # So KONECT marks them.
        source.assume(bipartite=True)
    if comments[0].startswith("% asym "):
        source.assume(directed=True)
    sample = list(islice(filterfalse(_NO_ROW.match, filter(str.strip, _lines(source))), HEAD_ROWS))
    delimiter = _delimiter(sample, source.suffix)
    if not delimiter:
        source.note("each line is read as one text.")
        frame = pd.DataFrame({"text": list(filter(None, map(clean, _lines(source))))})
        return Table(source, frame, columns=frame.columns, oriented=False)
    lines = enumerate(_lines(source, delimiter), 1)
    head = ((number, _row(number, line, lines, delimiter, source)) for number, line in lines)
    layout = find_layout(head, source, _commented_header(comments[-1], delimiter))
    n_rows = source.size() * len(sample) / len("\n".join(sample))
    check_fits(n_rows * len(layout.names) * BYTES_PER_CELL, source)
    return _parse(_mended(layout, delimiter, source), layout, delimiter, source)


def _blocks(source: Source, delimiter: str) -> Iterator[str]:
    """Whole lines, some at a time. Spaces that part the cells come singly."""
    with io.TextIOWrapper(source.open(), source.encoding) as text:
        while block := text.read(BLOCK):
            rest = text.readline(MAX_LINE)
            if len(rest) == MAX_LINE:
                raise InputError(
                    f"{source} has a line of over {MAX_LINE:,} characters, which is the limit. "
                    "Save the table with its longer side as the rows."
                )
            block = (block + rest).replace("\ufeff", "").replace("\0", "").removesuffix("\n")
            if source.suffix == ".dat":  # So MovieLens parts its cells.
                block = block.replace("::", "\t")
            if delimiter == " " and any(mark in f"\n{block}\n" for mark in _UNTIDY):
                block = "\n".join(map(_tidy, block.split("\n")))
            yield block


def _tidy(line: str) -> str:
    return " ".join(_EDGE_DATA.sub(lambda match: f" {match[1] or 1}", line).split())


def _lines(source: Source, delimiter: str = "") -> Iterator[str]:
    for block in _blocks(source, delimiter):
        yield from block.split("\n")


def _delimiter(sample: list[str], suffix: str) -> str | None:
    """The mark that gives most rows one width, or None for prose."""
    lines = [_EDGE_DATA.sub("", line) for line in sample]
    is_table = suffix in (".csv", ".tsv")
    scores = {mark: _score(lines, mark) for mark in "\t;|,"}
    words = (word for line in lines[1:] for word in line[:LINE_START].split())
    if not (is_table and any(map(is_word, words))):  # There, a space belongs to the words.
        scores[" "] = _score(lines, " ")
    best = max(scores, key=lambda mark: scores[mark] * (SPACE_DISCOUNT if mark == " " else 1))
    if scores["\t"] < TAB_SCORE and scores[best] < SURE_SCORE and is_prose("", lines):
        return "\x1f" if is_table else None  # One column, below its header.
    return best if scores[best] > MIN_SCORE else ","


def _score(lines: list[str], mark: str) -> float:
    """The mean of two shares of the rows: those that it splits, and those of the usual width."""
    if mark not in "".join(lines):
        return 0
    widths = list(map(len, csv.reader(lines, delimiter=mark, skipinitialspace=True)))
    split = Counter(width for width in widths if width > 1)
    return (split.total() + max(split.values(), default=0)) / (2 * len(widths))


def _commented_header(comment: str, delimiter: str) -> Row:
    """The comment just above the table, which is where NumPy writes a header."""
    row = list(map(clean, comment.lstrip("#% ").strip().split(delimiter)))
    is_remark = delimiter == " " and not any(suggests(c, "id", "source", "class") for c in row)
    return row if all(map(is_word, row)) and not is_remark else []


def _has_comment(block: str, delimiter: str) -> bool:
    """Or an empty line. Where spaces part the cells, a comment needs no space after its sign."""
    pattern = _SPACED_COMMENT if delimiter == " " else _COMMENT
    return pattern.search(f"\n{block}") is not None


def _row(number: int, line: str, following: Lines, delimiter: str, source: Source) -> Row:
    """The cells of the row that starts on a line. A comment has none."""

    def until_closed() -> Iterator[str]:
        yield line
        for _, more in following:
            yield f" {more}"  # A line break inside a cell becomes a space.
        raise InputError(
            f"{source}, line {number}: a quote does not close. Correct it, or copy it again."
        )

    if _has_comment(line, delimiter) or line.isspace():
        return []
    return next(csv.reader(until_closed(), delimiter=delimiter, skipinitialspace=True))


def _is_sound(block: str, delimiter: str, n_columns: int) -> bool:
    """Whether each line is a whole row, which Arrow can take as it is."""
    bare = block
    if '"' in block:
        bare = '"'.join(block.split('"')[::2])  # Each quoted cell shrinks to one quote.
        is_closed = block.count('"') % 2 == 0 and bare.count("\n") == block.count("\n")
        if not is_closed or ' "' in bare.replace(delimiter, ","):  # Arrow would not see that quote.
            return False
    counts = set(map(str.count, bare.split("\n"), repeat(delimiter)))
    return counts == {n_columns - 1} and not _has_comment(block, delimiter)


def _sound_blocks_and_lines(layout: Layout, delimiter: str, source: Source) -> Lines:
    """A sound block comes whole, and any other line by line."""
    number = 1
    for block in _blocks(source, delimiter):
        if number > layout.n_above and _is_sound(block, delimiter, len(layout.names)):
            yield number, block
        else:
            yield from enumerate(block.split("\n"), number)
        number += block.count("\n") + 1


def _mended(layout: Layout, delimiter: str, source: Source) -> Iterator[str]:
    """The rows of data, each on one line and with a cell for every column."""
    n_columns = len(layout.names)
    short = []
    comments: list[str] = []
    last = 0
    lines = _sound_blocks_and_lines(layout, delimiter, source)
    for number, line in lines:
        if number <= layout.n_above:
            _row(number, line, lines, delimiter, source)  # A header may go on for several lines.
            continue
        if "\n" not in line and not _is_sound(line, delimiter, n_columns):
            cells = _row(number, line, lines, delimiter, source)
            if not cells:
                comments += filter(None, [line.strip()])
                continue
            if len(cells) == 1 and len(line.split()) == n_columns > 1:  # Spaces in place of tabs.
                cells = line.split()
            if any(map(str.strip, cells[n_columns:])):
                raise InputError(
                    f"{source}, line {number}: {len(cells)} cells, but the table has {n_columns} "
                    "columns. Remove the extra ones, or quote a cell that holds the separator. If "
                    "each line is a node and its neighbours, give the file the suffix .adjlist."
                )
            if len(cells) < n_columns:
                short.append(number)
            line = _as_line(padded(cells, n_columns), delimiter)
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


def _as_line(cells: Row, delimiter: str) -> str:
    quoted = f'"{delimiter}"'.join([cell.replace('"', '""') for cell in cells])
    return f'"{quoted}"'.replace("\n", " ")


def _parse(lines: Iterable[str], layout: Layout, delimiter: str, source: Source) -> Table:
    """The table of lines that all have the layout's width."""
    keys = list(map(str, range(len(layout.names))))
    data = io.BytesIO()
    longest = max((data.write(f"{line}\n".encode()) for line in lines), default=0)
    data.write(b"\n")  # Arrow refuses an empty file.
    block_size = max(ARROW_BLOCK, ARROW_BYTES_PER_COLUMN * len(keys), 2 * longest)

    def read(numbers: list[int]) -> pa.Table:
        types = dict.fromkeys(numbers, pa.float64()) | dict.fromkeys(layout.text, pa.string())
        return arrow_csv.read_csv(
            pa.py_buffer(data.getvalue()),
            arrow_csv.ReadOptions(column_names=keys, block_size=block_size),
            arrow_csv.ParseOptions(delimiter=delimiter),
            arrow_csv.ConvertOptions(
                column_types=zip(map(str, types), types.values(), strict=True),
                null_values=USUAL_GAPS if numbers else NO_NUMBER,
                decimal_point=layout.decimal or ".",
            ),
        )

    try:  # Left to find the types itself, Arrow takes three times as long on a wide table.
        parsed = read(layout.numbers)
    except pa.ArrowInvalid:  # There are words or other gaps among the numbers.
        parsed = read([])
    data.close()
    frame = _as_frame(parsed)
    del parsed
    pa.default_memory_pool().release_unused()
    frame.columns = layout.names
    columns = frame.columns if layout.has_header else None
    return Table(source, frame, columns=columns, oriented=False, decimal=layout.decimal)


def _as_frame(parsed: pa.Table) -> pd.DataFrame:
    """Long whole numbers with a gap are text, to keep their digits."""
    for position, kind in enumerate(parsed.schema.types):
        has_gaps = kind == pa.int64() and parsed[position].null_count
        if has_gaps and pc.max(pc.abs(parsed[position])).as_py() >= MAX_EXACT:
            parsed = parsed.set_column(position, str(position), parsed[position].cast("string"))
    return parsed.to_pandas(date_as_object=False)


def load_workbook(source: Source) -> Table:
    check_fits(WORKBOOK_GROWTH * zipped_size(source.path), source)
    stored = _saved_cells(source)
    texts = [cell.value for cell in chain(*stored[:HEAD_ROWS]) if isinstance(cell.value, str)]
    mark = source.options.decimal or decimal_mark(texts) or "."
    rows = [[_text(cell.value, mark) for cell in row] for row in stored]
    while rows and not any(rows[-1]):
        rows.pop()
    width = max(map(reach, rows), default=0)
    check_fits(len(rows) * width * BYTES_PER_CELL, source)
    rows = [padded(row, width) for row in rows]
    layout = replace(find_layout(enumerate(rows, 1), source, []), decimal=mark)
    return _parse((_as_line(row, ",") for row in rows[layout.n_above :]), layout, ",", source)


def _saved_cells(source: Source) -> list[Any]:
    """The rows, with each formula's last value. A program that writes one need not work it out."""
    written = _sheet(source, data_only=False)
    are_formulas = [cell.data_type == "f" for cell in chain(*written)]
    if not any(are_formulas):
        return written
    del written
    saved = _sheet(source, data_only=True)
    results = compress(chain(*saved), are_formulas)
    if unsaved := [own.coordinate for own in results if own.value is None and own.data_type == "n"]:
        source.note(
            f"the formulas in {listing(unsaved)} have no saved value, and are read as gaps. To "
            "have them worked out, open the file in a spreadsheet and save it."
        )
    return saved


def _sheet(source: Source, data_only: bool) -> list[Any]:
    """The rows of the sheet that --sheet names, or of the only one with a table."""
    import openpyxl

    with (
        warnings.catch_warnings(action="ignore"),  # About styles.
        closing(openpyxl.load_workbook(source.path, read_only=True, data_only=data_only)) as book,
    ):
        for sheet in book:
            sheet.reset_dimensions()  # Some programs state them wrongly.
        names = [sheet.title for sheet in book]
        tables = [name for name in names if _is_table(book[name])] or names[:1]
        name, *others = [source.options.sheet] if source.options.sheet else tables
        if others or name not in names:
            raise InputError(
                f"{source} has the sheets {listing(names, LONG_LIST)}. Choose one with --sheet, "
                "or save each as a file of its own."
            )
        if len(names) > 1:
            source.note(f"read the sheet {name!r}.")
        return list(book[name].rows)


def _is_table(sheet: Any) -> bool:
    """Whether a sheet has more than a few lines of notes."""
    filled = [len(row) - row.count(None) for row in islice(sheet.values, HEAD_ROWS)]
    return sum(count > 1 for count in filled) > 1 or sum(filled) > HEAD_ROWS // 2


def _text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return str(cell).replace(".", mark)
    return "" if cell is None else str(cell)
