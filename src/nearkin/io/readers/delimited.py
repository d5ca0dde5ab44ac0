"""Tables in text: CSV, TSV and their relatives. CleverCSV finds the delimiter and Arrow parses."""

import csv
import io
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.readers import files
from nearkin.io.readers.cells import NO_NUMBER, clean, is_word
from nearkin.io.readers.contents import Table
from nearkin.io.readers.header import Row, reach
from nearkin.io.readers.layout import (
    HEAD_ROWS,
    Layout,
    Numbered,
    find_layout,
    name_columns,
    numbered,
)
from nearkin.io.readers.names import suggests
from nearkin.io.readers.options import ReadOptions

# A series matrix from GEO describes itself in lines that start with "!".
_COMMENT = re.compile(r"[#%][#%\s]|[#%]$|```|![Ss](eries|ample)_")
# NetworkX ends each line of an edge list with a dictionary.
_EDGE_DATA = re.compile(r" \{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}$")


def read_delimited(path: Path, options: ReadOptions) -> Table:
    with closing(_lines(path, options.encoding)) as lines:
        sample = list(islice((line for line in lines if _is_content(line)), HEAD_ROWS))
    delimiter = _delimiter(sample, files.suffix_of(path))
    rows = partial(_rows, path, options.encoding, delimiter)
    comment = _last_comment(path, options.encoding, delimiter)
    layout = find_layout(rows(), str(path), options, comment)
    n_rows = files.unpacked_size(path) * len(sample) / sum(map(len, sample))
    files.check_fits(n_rows * len(layout.names) * files.BYTES_PER_CELL, path)
    if not any(f'{delimiter} "' in line or _has_ragged_spaces(line, delimiter) for line in sample):
        with suppress(pa.ArrowInvalid), files.open_bytes(path) as stream:
            table = _parse(stream, layout, options, delimiter, options.encoding, layout.n_above)
            if _is_regular(table):
                return _as_table(table, layout, str(path))
    tidy = _tidy_table(rows(), layout, str(path), options)
    below = islice(_lines(path, options.encoding), layout.n_above, None)
    if comments := [line.strip() for line in below if _COMMENT.match(line)]:
        tidy.notes.append(f"{path}: skipped the comments {listing(comments, 2)}.")
    return tidy


def read_rows(rows: list[Numbered], place: str, options: ReadOptions) -> Table:
    """The table in rows of text that come from elsewhere, such as a workbook."""
    return _tidy_table(rows, find_layout(rows, place, options, []), place, options)


def _lines(path: Path, encoding: str) -> Generator[str, None, None]:
    with io.TextIOWrapper(files.open_bytes(path), encoding) as text:
        for line in iter(partial(text.readline, files.MAX_LINE), ""):
            if len(line) == files.MAX_LINE:
                raise InputError(
                    f"{path} has a line of over {files.MAX_LINE:,} characters, which is the limit. "
                    "Save the table with its longer side as the rows."
                )
            yield line.lstrip("\ufeff").replace("\0", "")


def _is_content(line: str) -> bool:
    return bool(line.strip()) and not _COMMENT.match(line)


def _delimiter(sample: list[str], suffix: str) -> str:
    import clevercsv  # Slow to import.

    text = "".join(_EDGE_DATA.sub("", line.rstrip("\n"))[:400] + "\n" for line in sample)
    # In a CSV file of one column, a space belongs to the words.
    spaced = suffix not in (".csv", ".tsv") or not any(
        map(is_word, " ".join(text.splitlines()[1:]).split())
    )
    candidates = [mark for mark in ",\t;|" + " " * spaced if mark in text]
    dialect = candidates and clevercsv.Detector().detect(text, delimiters=candidates)
    if dialect is None:
        return candidates[0]
    return (dialect and dialect.delimiter) or ","


def _has_ragged_spaces(line: str, delimiter: str) -> bool:
    return delimiter == " " and bool(re.search(r"^ |  |\t|\}$", line))


def _rows(path: Path, encoding: str, delimiter: str) -> Iterator[Numbered]:
    """Every row, with nothing in it for a comment or a blank line."""
    lines = (line if _is_content(line) else "" for line in _lines(path, encoding))
    if delimiter == " ":
        lines = (" ".join(_EDGE_DATA.sub(_edge_weight, line).split()) for line in lines)
        lines = ("" if line.startswith(("#", "%")) else line for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    last = 0
    with suppress(csv.Error):  # A cell too long to be meant.
        for row in reader:
            if reader.line_num > last + 1 and row and row[-1].endswith("\n"):
                break
            last = reader.line_num
            yield last, row
        else:
            return
    raise InputError(
        f"{path}, line {last + 1}: a quote does not close, or a cell has over "
        f"{csv.field_size_limit():,} characters. Correct it, or copy the file again."
    )


def _edge_weight(match: re.Match[str]) -> str:
    return f" {match[1] or 1}"


def _last_comment(path: Path, encoding: str, delimiter: str) -> Row:
    """The comment just above the table, which is where NumPy writes a header."""
    comment = ""
    with closing(_lines(path, encoding)) as lines:
        while (line := next(lines, "")) and not _is_content(line):
            comment = line
    row = [clean(cell) for cell in comment.lstrip("#% ").strip().split(delimiter)]
    is_prose = delimiter == " " and not any(suggests(c, "id", "source", "class") for c in row)
    return row if all(map(is_word, row)) and not is_prose else []


def _parse(
    stream: IO[bytes],
    layout: Layout,
    options: ReadOptions,
    delimiter: str,
    encoding: str,
    skip: int,
) -> pa.Table:
    keys = numbered(len(layout.names))
    return pyarrow.csv.read_csv(
        stream,
        # Each block makes an array per column, so a wide table needs large ones.
        pyarrow.csv.ReadOptions(
            column_names=keys,
            skip_rows=skip,
            encoding=encoding,
            block_size=min(max(1 << 22, len(keys) << 12), 1 << 28),
        ),
        pyarrow.csv.ParseOptions(delimiter=delimiter),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(name_columns(layout.names, options), pa.string()),
            null_values=sorted(NO_NUMBER),
            decimal_point=layout.decimal or ".",
        ),
    )


def _is_regular(table: pa.Table) -> bool:
    """Whether Arrow met no comment, undecodable byte or open quote, which it takes for cells."""
    first, last = table.column(0), table.column(table.num_columns - 1)
    return not (
        pa.binary() in table.schema.types
        or pc.any(pc.match_substring_regex(first, r"^[#%][#%\s]")).as_py()
        or (last.type == pa.string() and pc.any(pc.match_substring_regex(last, "[\r\n]")).as_py())
    )


def _tidy_table(
    rows: Iterable[Numbered], layout: Layout, place: str, options: ReadOptions
) -> Table:
    """Rewrite irregular rows as plain CSV, so that one parser reads every number."""
    width, short, last = len(layout.names), [], 0
    buffer = io.BytesIO()
    text = io.TextIOWrapper(buffer, "utf-8", newline="", write_through=True)
    writer = csv.writer(text)
    for line, row in rows:
        if line <= layout.n_above or not row:
            continue
        if len(row) == 1 < width == len(row[0].split()):  # Spaces typed in place of tabs.
            row = row[0].split()
        if len(row) > width and reach([cell.strip() for cell in row]) > width:
            raise InputError(
                f"{place}, line {line}: {len(row)} cells, but the table has {width} columns. "
                "Remove the extra ones, or put quotes around a cell that holds the separator."
            )
        if len(row) < width:
            short.append(line)
        writer.writerow(
            [cell.replace("\n", " ") for cell in row[:width]] + [""] * (width - len(row))
        )
        last = line
    if short == [last]:
        raise InputError(
            f"{place}, line {last}: the last row has fewer cells than the others, so the file "
            "seems cut off. Copy it again, or complete or remove that row."
        )
    buffer.write(b"\n")  # Arrow refuses a stream with nothing in it.
    buffer.seek(0)
    table = _as_table(_parse(buffer, layout, options, ",", "utf-8", 0), layout, place)
    if short:
        table.short_lines = short
        table.notes.append(
            f"{place}: {len(short):,} short rows, the first on line {short[0]}, were read as "
            "ending in empty cells."
        )
    return table


def _as_table(table: pa.Table, layout: Layout, place: str) -> Table:
    if pa.null() in table.schema.types:
        fields = [f.with_type(pa.float64()) if f.type == pa.null() else f for f in table.schema]
        table = table.cast(pa.schema(fields))
    frame = table.to_pandas(date_as_object=False)
    frame.columns = layout.names
    return Table(frame, place, layout.has_header, layout.decimal, notes=list(layout.notes))
