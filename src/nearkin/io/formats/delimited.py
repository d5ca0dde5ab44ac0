"""Tables in text: CSV, TSV and their relatives. CleverCSV finds a delimiter that is in doubt."""

import csv
import io
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import pandas as pd
import pyarrow as pa

from nearkin.data.cells import clean, is_word
from nearkin.data.errors import InputError
from nearkin.data.names import suggests
from nearkin.data.wording import listing
from nearkin.io.formats.parsing import as_frame, is_regular, parse, parse_wide
from nearkin.io.inference.header import HEAD_ROWS, WIDE, Layout, Numbered, Row, find_layout, reach
from nearkin.io.source import BYTES_PER_CELL, Source, check_fits
from nearkin.io.table import Table

MAX_LINE = 32_000_000  # Characters.
# GEO describes a series matrix in lines that start with "!", and QIIME the columns of a sheet.
_COMMENT = re.compile(r"[#%][#%\s]|[#%]$|```|![Ss](eries|ample)_|#q2:")
# NetworkX ends each line of an edge list with a dictionary.
_EDGE_DATA = re.compile(r" \{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}$")


def load_text(source: Source) -> Table:
    with closing(_lines(source)) as lines:
        first = next(lines, "")
        sample = list(islice(filter(_is_content, chain([first], lines)), HEAD_ROWS))
    if first.startswith("% bip ") and source.options.bipartite is None:  # So KONECT marks them.
        source.options = replace(source.options, bipartite=True)
    delimiter = _delimiter(sample, source.suffix)
    layout = find_layout(_rows(source, delimiter), source, _last_comment(source, delimiter))
    n_rows = source.size() * len(sample) / sum(map(len, sample))
    check_fits(n_rows * len(layout.names) * BYTES_PER_CELL, source)
    if not any(f'{delimiter} "' in line or _has_ragged_spaces(line, delimiter) for line in sample):
        if len(layout.names) >= WIDE:
            with suppress(ValueError), closing(_lines(source)) as lines:
                frame = parse_wide(islice(lines, layout.n_above, None), layout, delimiter)
                return _as_table(frame, layout, source)
        with suppress(pa.ArrowInvalid), source.open() as stream:
            parsed = parse(stream, layout, delimiter, source.encoding, layout.n_above)
            if is_regular(parsed):
                return _as_table(as_frame(parsed), layout, source)
    below = islice(_lines(source), layout.n_above, None)
    if comments := [line.strip() for line in below if _COMMENT.match(line)]:
        source.note(f"skipped the comments {listing(comments, 2)}.")
    return tidy_table(_rows(source, delimiter), layout, source)


def _lines(source: Source) -> Generator[str, None, None]:
    with io.TextIOWrapper(source.open(), source.encoding) as text:
        for line in iter(partial(text.readline, MAX_LINE), ""):
            if len(line) == MAX_LINE:
                raise InputError(
                    f"{source} has a line of over {MAX_LINE:,} characters, which is the limit. "
                    "Save the table with its longer side as the rows."
                )
            yield line.lstrip("\ufeff").replace("\0", "")


def _is_content(line: str) -> bool:
    return bool(line.strip()) and not _COMMENT.match(line)


def _delimiter(sample: list[str], suffix: str) -> str:
    text = "".join(_EDGE_DATA.sub("", line.rstrip("\n"))[:400] + "\n" for line in sample)
    # In a CSV file of one column, a space belongs to the words.
    spaced = suffix not in (".csv", ".tsv") or not any(
        map(is_word, " ".join(text.splitlines()[1:]).split())
    )
    candidates = [mark for mark in ",\t;|" + " " * spaced if mark in text]
    if len(candidates) == 1 and all(candidates[0] in line for line in text.splitlines()):
        return candidates[0]
    import clevercsv  # Slow to import.

    dialect = candidates and clevercsv.Detector().detect(text, delimiters=candidates)
    if dialect is None:
        return candidates[0]
    return (dialect and dialect.delimiter) or ","


def _has_ragged_spaces(line: str, delimiter: str) -> bool:
    return delimiter == " " and bool(re.search(r"^ |  |\t|\}$", line))


def _rows(source: Source, delimiter: str) -> Iterator[Numbered]:
    """Every row, with nothing in it for a comment or a blank line."""
    lines = (line if _is_content(line) else "" for line in _lines(source))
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
        f"{source}, line {last + 1}: a quote does not close, or a cell has over "
        f"{csv.field_size_limit():,} characters. Correct it, or copy the file again."
    )


def _edge_weight(match: re.Match[str]) -> str:
    return f" {match[1] or 1}"


def _last_comment(source: Source, delimiter: str) -> Row:
    """The comment just above the table, which is where NumPy writes a header."""
    comment = ""
    with closing(_lines(source)) as lines:
        while (line := next(lines, "")) and not _is_content(line):
            comment = line
    row = [clean(cell) for cell in comment.lstrip("#% ").strip().split(delimiter)]
    is_prose = delimiter == " " and not any(suggests(c, "id", "source", "class") for c in row)
    return row if all(map(is_word, row)) and not is_prose else []


def tidy_table(rows: Iterable[Numbered], layout: Layout, source: Source) -> Table:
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
                f"{source}, line {line}: {len(row)} cells, but the table has {width} columns. "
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
            f"{source}, line {last}: the last row has fewer cells than the others, so the file "
            "seems cut off. Copy it again, or complete or remove that row."
        )
    if len(short) == 1 and source.role == "features":  # Many are a way of writing, one is a slip.
        raise InputError(
            f"{source}, line {short[0]}: the row has fewer cells than the others. Add the missing "
            "ones, empty if their values are unknown."
        )
    if short:
        source.note(
            f"{len(short):,} short rows, the first on line {short[0]}, were read as ending in "
            "empty cells."
        )
    buffer.write(b"\n")  # Arrow refuses a stream with nothing in it.
    buffer.seek(0)
    return _as_table(as_frame(parse(buffer, layout, ",", "utf-8", 0)), layout, source)


def _as_table(frame: pd.DataFrame, layout: Layout, source: Source) -> Table:
    frame.columns = layout.names
    columns = frame.columns if layout.has_header else None
    return Table(source, frame, columns=columns, oriented=False, decimal=layout.decimal)
