"""A sentence-transformers model: its vectors as views, and how a fitted model finds it again."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.errors import PROGRESS, InputError, import_extra
from nearkin.data.reading import Reading
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.words import without_passages

ENCODED_AT_ONCE = 512  # Among these the library puts like lengths together.
SAFE_VERSION = 6  # Of sentence-transformers: the first that does not trust a local folder.

# A model is known by the start of its vector for this text, which must never change. That tells of
# its weights, tokenizer and pooling, and stays the same when a library stores them another way.
PROBE = "Which of these 12 texts, über café or 東京, belong together? A bank, a goal and a gene."
PROBE_WIDTH = 32
PROBE_TOLERANCE = 1e-4  # Devices round differently.

# For models that were trained with a prefix and declare none: a pattern of their names, and it.
PREFIXES = {
    r"e5.*instruct": "Instruct: Identify the topic of the text\nQuery: ",
    r"nomic-embed": "clustering: ",
    r"(?<![a-z0-9])e5(?![a-z0-9])": "query: ",
}
CURE = "Name the fitted one with --text-model, or in Python with set_params(text_model=...)."


def with_vectors(dataset: Dataset, options: ReadOptions) -> Dataset:
    """The data set with a second view of each text, if there is a text model."""
    reading = options.fitted or dataset.reading or Reading()
    _check_use(dataset, options, reading)
    name = _place(options)
    if not name or not dataset.texts or any(view.kind == "vectors" for view in dataset.views):
        return dataset
    changed = max((path.stat().st_mtime_ns for path in Path(name).glob("*")), default=0)
    model = _load(name, _device(options), changed)
    probe = np.resize(model.encode(PROBE, normalize_embeddings=True), PROBE_WIDTH)
    if options.fitted is None:
        reading = replace(
            reading,
            text_model=name,
            text_model_id=tuple(probe.tolist()),
            text_model_prefix=_prefix(model, name),
            text_model_folder=str(Path(name).resolve()) if Path(name).is_dir() else "",
        )
    elif not np.allclose(reading.text_model_id or probe, probe, atol=PROBE_TOLERANCE):
        raise InputError(
            f"The text model {name!r} is not the one that the clusters were fitted with: it gives "
            f"other vectors. {CURE}"
        )
    views = [_vector_view(view, model, reading) for view in dataset.views if view.texts is not None]
    return replace(dataset, views=(*dataset.views, *views), reading=reading)


def seen_from(reading: Reading, file: Path) -> Reading:
    """To be saved. The text model's path starts below the last folder that holds the file too."""
    folder = Path(reading.text_model_folder)
    for start in file.resolve().parents:
        if start in folder.parents:
            return replace(reading, text_model_folder=folder.relative_to(start).as_posix())
    return reading


def found_from(reading: Reading, file: Path) -> Reading:
    """As it was before `seen_from`, if the text model still lies near the file."""
    for start in file.resolve().parents if reading.text_model_folder else ():
        if (folder := start / reading.text_model_folder).is_dir():
            return replace(reading, text_model_folder=str(folder))
    return reading


def _check_use(dataset: Dataset, options: ReadOptions, reading: Reading) -> None:
    if not options.text_model:
        return
    if options.fitted and not reading.text_model:
        raise InputError("The model was fitted without a text model. Leave it out, or fit again.")
    if not options.fitted and reading.text_model not in (None, options.text_model):
        raise InputError(f"The texts were read with {reading.text_model!r}. Name one text model.")
    if not options.fitted and not dataset.texts:
        raise InputError(
            "A text model was named, but no column holds prose. Leave the model out, or name the "
            "column with --text-column."
        )


def _place(options: ReadOptions) -> str | None:
    """The name or the folder to load. A new name comes before what a fit remembers."""
    fitted = options.fitted
    if fitted is None or options.text_model not in (None, fitted.text_model):
        return options.text_model
    folder = fitted.text_model_folder
    if not folder:
        return fitted.text_model
    for place in (folder, str(fitted.text_model)):
        if Path(place).is_dir():
            return str(Path(place).resolve())
    # Its name must not be sought on Hugging Face.
    raise InputError(f"The text model's folder {fitted.text_model!r} is not found. {CURE}")


def _device(options: ReadOptions) -> str | None:
    """None leaves it to the library. A model that was fitted on a GPU must predict without one."""
    if options.device == "auto":
        return None
    if options.fitted and not import_extra("text", "A text model", "torch").cuda.is_available():
        return None
    return options.device


def _prefix(model: Any, name: str) -> str:
    """The model's own for clustering, or else the one that its name or its card calls for."""
    prompts = {task.lower(): prompt for task, prompt in model.prompts.items() if prompt}
    card = Path(name, "README.md")
    described = card.read_text("utf-8", "ignore") if card.is_file() else ""
    usual = (
        prefix
        for pattern, prefix in PREFIXES.items()
        if re.search(pattern, Path(name).name.lower()) or f'"{prefix}"' in described
    )
    return prompts.get("clustering") or next(usual, "")


def _vector_view(view: View, model: Any, reading: Reading) -> View:
    columns = (column for table in reading.tables.values() for column in table.columns.values())
    passages = {key for column in columns if column.view == view.name for key in column.passages}
    texts = pd.Series(view.texts).map(lambda text: without_passages(text, passages), "ignore")
    rows, distinct = pd.factorize(texts.where(texts != ""))
    # The last row is for the gaps, which `factorize` numbers -1.
    values = _vectors([*distinct, ""], model, reading.text_model_prefix)[rows]
    values[rows < 0] = np.nan
    name = f"{view.name} vectors"
    return View(name, values, rows >= 0, batch=view.batch, kind="vectors", table=view.table)


def _vectors(texts: Sequence[str], model: Any, prefix: str) -> Array:
    """A vector of length 1 for each text."""
    parts = []
    for start in range(0, len(texts), ENCODED_AT_ONCE):
        if update := PROGRESS.get():
            update(completed=start, total=len(texts), description="Encoding the texts")
        part = texts[start : start + ENCODED_AT_ONCE]
        parts.append(model.encode(part, prompt=prefix or None, normalize_embeddings=True))
    return np.vstack(parts)


@lru_cache(maxsize=1)
def _load(name: str, device: str | None, changed: int) -> Any:
    """`changed` is when a folder's files last did, so that it is then loaded anew."""
    library = import_extra("text", "A text model", "sentence_transformers")
    if int(library.__version__.partition(".")[0]) < SAFE_VERSION:
        raise InputError(
            "This sentence-transformers runs any code that a model's folder holds. Upgrade it: "
            f'pip install "sentence-transformers>={SAFE_VERSION}".'
        )
    try:
        # Half precision would round too coarsely to tell the model again.
        return library.SentenceTransformer(name, device=device, trust_remote_code=False).float()
    except Exception as error:  # The libraries raise many kinds, for a damaged file or a device.
        on_device = f" on the device {device!r}" if device else ""
        raise InputError(
            f"The text model {name!r} cannot be loaded{on_device} "
            f"({' '.join(str(error).split()):.200}). Name a folder, or a model on Hugging Face "
            "such as sentence-transformers/all-MiniLM-L6-v2, that brings no code of its own."
        ) from error
