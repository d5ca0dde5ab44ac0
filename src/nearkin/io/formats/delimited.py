"""Tables in text: CSV, TSV and their relatives.

Arrow parses every cell. It knows nothing of comments, short rows or aligned columns, so a file
that has those is first rewritten as plain CSV.
"""

import csv
import io
import re
from collections import Counter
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
from nearkin.data.text import is_prose
from nearkin.data.wording import listing
from nearkin.io.formats.parsing import as_frame, is_regular, parse, parse_wide
from nearkin.io.inference.header import HEAD_ROWS, WIDE, Layout, Numbered, Row, find_layout, reach
from nearkin.io.source import BYTES_PER_CELL, Source, check_fits
from nearkin.io.table import Table

MAX_LINE = 32_000_000  # Characters, of a line or of a cell.
_NO_DELIMITER = "\x1f"
# GEO describes a series matrix in lines that start with "!", and QIIME the columns of a sheet.
_COMMENT = re.compile(r"[#%][#%\s]|[#%]$|```|![Ss](eries|ample)_|#q2:")
# NetworkX ends each line of an edge list with a dictionary.
_EDGE_DATA = re.compile(r" \{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}$")


def load_text(source: Source) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    with closing(_lines(source)) as lines:
        first = next(lines, "")
        sample = list(islice(filter(_is_content, chain([first], lines)), HEAD_ROWS))
    if first.startswith("% bip ") and source.options.bipartite is None:  # So KONECT marks them.
        source.options = replace(source.options, bipartite=True)
    delimiter = _delimiter(sample, source.suffix)
    if delimiter == _NO_DELIMITER and source.suffix not in (".csv", ".tsv"):
        source.note("each line is read as one text.")
        frame = pd.DataFrame({"text": list(filter(str.strip, source.text().split("\n")))})
        return Table(source, frame, columns=frame.columns, oriented=False)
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
    comments: dict[int, str] = {}
    table = tidy_table(_rows(source, delimiter, comments), layout, source)
    if below := [comment for line, comment in comments.items() if line > layout.n_above]:
        source.note(f"skipped the comments {listing(below, 2)}.")
    return table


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
    """The mark that gives most rows one width. Of equals, the one that cells hold least often."""
    lines = [_EDGE_DATA.sub("", line.rstrip("\n")) + "\n" for line in sample]
    # In a CSV file of one column, a space belongs to the words.
    words = (word for line in lines[1:] for word in line[:400].split())
    is_spaced = suffix not in (".csv", ".tsv") or not any(map(is_word, words))
    shares = {}
    for mark in "\t;|," + " " * is_spaced:
        own = lines if any(mark in line for line in lines) else []
        widths = [len(row) for row in csv.reader(own, delimiter=mark, skipinitialspace=True)]
        even = Counter(width for width in widths if width > 1)
        shares[mark] = (even.total() + max(even.values(), default=0)) / max(2 * len(widths), 1)
    best = max(shares, key=lambda mark: shares[mark] * (0.6 if mark == " " else 1))
    if shares["\t"] < 0.5 and shares[best] < 0.9 and is_prose("", lines):
        return _NO_DELIMITER
    return best if shares[best] > 0.3 else ","


def _has_ragged_spaces(line: str, delimiter: str) -> bool:
    return delimiter == " " and bool(re.search(r"^ |  |\t|\}$", line))


def _rows(
    source: Source, delimiter: str, comments: dict[int, str] | None = None
) -> Iterator[Numbered]:
    """Every row, with nothing in it for a blank line or a comment, which `comments` gathers."""
    last = 0

    def lines() -> Iterator[str]:
        number = 0
        for number, line in enumerate(_lines(source), 1):
            if number > last + 1:  # Within a quoted cell.
                yield line
            elif not _is_content(line) or (delimiter == " " and line.lstrip()[0] in "#%"):
                if comments is not None and line.strip():
                    comments[number] = line.strip()
                yield ""
            else:
                yield (
                    " ".join(_EDGE_DATA.sub(_edge_weight, line).split())
                    if delimiter == " "
                    else line
                )
        if number > last:
            raise csv.Error

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            last = reader.line_num
            yield last, row
    except csv.Error as error:
        raise InputError(
            f"{source}, line {last + 1}: a quote does not close. Correct it, or copy it again."
        ) from error


def _edge_weight(match: re.Match[str]) -> str:
    return f" {match[1] or 1}"


def _last_comment(source: Source, delimiter: str) -> Row:
    """The comment just above the table, which is where NumPy writes a header."""
    comment = ""
    with closing(_lines(source)) as lines:
        while (line := next(lines, "")) and not _is_content(line):
            comment = line
    row = [clean(cell) for cell in comment.lstrip("#% ").strip().split(delimiter)]
    is_remark = delimiter == " " and not any(suggests(c, "id", "source", "class") for c in row)
    return row if all(map(is_word, row)) and not is_remark else []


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
