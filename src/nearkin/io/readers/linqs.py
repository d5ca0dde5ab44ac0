"""The LINQS layout: a .content file of id, features and class, and a .cites file of edges."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from nearkin.io.readers.cells import as_words
from nearkin.io.readers.contents import Contents, Sheet
from nearkin.io.readers.delimited import read_delimited
from nearkin.io.readers.files import name_of
from nearkin.io.readers.options import ReadOptions
from nearkin.io.readers.tables import table_contents


def read_content(path: Path, options: ReadOptions, as_graph: bool) -> Contents:
    options = replace(options, header=False, id_column="1")
    contents = table_contents(read_delimited(path, options), name_of(path), options)
    (block,) = contents.blocks
    classes = pd.DataFrame({"class": as_words(block.values.iloc[:, -1])})
    block.values, block.oriented = block.values.iloc[:, :-1], True
    contents.sheets.append(Sheet(classes, block.ids, str(path), "class"))
    return contents
