"""report.html: what its templates are given, and how all becomes one file that needs no network."""

import base64
import gzip
import json
import shlex
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.resources import files
from inspect import unwrap
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from markupsafe import Markup

import nearkin
from nearkin.analysis.artefacts import batch_columns
from nearkin.analysis.associations import FEW, SIGNIFICANT
from nearkin.analysis.partitions import common_parts
from nearkin.analysis.profiles import described_views
from nearkin.analysis.survival import read_outcome
from nearkin.data.dataset import Array, Dataset, Study
from nearkin.data.errors import InputError
from nearkin.estimators.fitting import STABLE
from nearkin.estimators.spatial_clustering import SpatialClustering
from nearkin.evaluation.metrics import MEANINGS
from nearkin.ingest.containers import as_pandas, by_id
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.names import is_numbering
from nearkin.ingest.tissue import with_positions
from nearkin.model.anonymity import FEWEST
from nearkin.persistence.archive import atomic_file
from nearkin.preprocessing.batches import warn_of_confounding
from nearkin.report.descriptions import MARKED_VIEWS, describe_levels
from nearkin.report.explorer import explore
from nearkin.report.figures import features, flow, links, maps, overview, sheet
from nearkin.report.findings import Findings, display_names, examine
from nearkin.report.privacy import Screen, is_personal, rounded_survival, without_rare_values
from nearkin.report.provenance import (
    call_text,
    folder_hider,
    is_regrouped,
    methods_sentences,
    seed_of,
)
from nearkin.report.style import FONT, MUTED, Key, Plot, cross_table, level_keys, p_text

_LEAST_CERTAIN = 10
_CLOSE_SCORE = 0.03  # Within this share of the chosen number's, a score is about the same.


def write_report(
    path: Path | str,
    model: Any,
    X: Any,
    *,
    present: Any = None,
    adjacency: Any = None,
    node_kind: Any = None,
    batch: Any = None,
    coordinates: Any = None,
    section: Any = None,
    metadata: pd.DataFrame | None = None,
    labels: Any = None,
    time_column: str | None = None,
    event_column: str | None = None,
    anonymous: bool = False,
) -> None:
    """Write the report of a fitted model, as one HTML file that works offline.

    The page lists what it holds of each sample: the id, and columns of the data and of the sample
    sheet. Names, addresses, dates and id-like numbers are left out.

    Parameters
    ----------
    path : str or pathlib.Path
        The file to write.
    model : fitted estimator
        Any of nearkin's.
    X : matrix, views, graph or None
        The data, as it was passed to ``fit``.
    present : array-like of shape (n_samples, n_views), optional
        As it was passed to ``fit``.
    adjacency : matrix or graph, optional
        As it was passed to ``fit``.
    node_kind : array-like or str, optional
        As it was passed to ``fit``.
    batch : array-like, dict or str, optional
        As it was passed to ``fit``.
    coordinates : array-like or str, optional
        As it was passed to the ``fit`` of :class:`nearkin.SpatialClustering`.
    section : array-like or str, optional
        As it was passed to that ``fit``.
    metadata : data frame, optional
        A sample sheet, joined by id if it has ids and else by position.
    labels : array-like, optional
        Known classes, joined in the same way, to score and to compare with the clusters.
    time_column : str, optional
        The sheet's column of follow-up times, for survival curves.
    event_column : str, optional
        The sheet's column of events, as :func:`nearkin.analysis.compare_survival` reads them.
    anonymous : bool, default=False
        Whether to leave out every id, and every value that fewer than five samples have.

    Examples
    --------
    >>> import nearkin
    >>> views, truth = nearkin.evaluation.make_planted_views(60, 3, random_state=0)
    >>> model = nearkin.MultiViewClustering(3, random_state=0).fit(views)
    >>> nearkin.report.write_report("report.html", model, views, labels=truth)
    """
    reading = model.result_.reading
    dataset = as_dataset(
        X, present=present, adjacency=adjacency, node_kind=node_kind, batch=batch, reading=reading
    )
    if isinstance(model, SpatialClustering) or coordinates is not None:
        dataset = with_positions(dataset, X, coordinates, section)
    if not np.array_equal(dataset.ids.astype(str), pd.Index(model.sample_ids_).astype(str)):
        raise InputError("These are not the samples that the model was fitted on, in that order.")
    if metadata is not None:
        frame = pd.DataFrame(as_pandas(metadata))
        frame.attrs = getattr(metadata, "attrs", {})  # With how a file wrote the numbers.
        metadata = _per_sample(frame, dataset, "metadata")
    if labels is not None:
        labels = _per_sample(pd.Series(labels), dataset, "labels")
    outcome = None
    if time_column is not None or event_column is not None:
        outcome = read_outcome(metadata, time_column, event_column)
    found = examine(model, Study(dataset, metadata, labels), outcome=outcome)
    doubts = _confounding(model, dataset) if found.batches else []
    write_findings(path, found, warnings=doubts, anonymous=anonymous)


def _confounding(model: Any, dataset: Dataset) -> list[str]:
    """What the fit warned of its batches, which a reader of the page never saw."""
    doubts = [projection.doubts for projection in model.result_.model.projections]
    with warnings.catch_warnings(record=True, action="always") as given:
        warn_of_confounding(dataset.views, doubts, model.labels_)
    return [str(warning.message) for warning in given]


def _per_sample(table: Any, dataset: Dataset, place: str) -> Any:
    if is_numbering(table.index) and is_numbering(dataset.ids) and len(table) != len(dataset):
        raise InputError(
            f"{place} must have ids, or a row for each of the {len(dataset):,} samples."
        )
    joined = by_id(table, dataset.ids, place)
    if joined.isna().all(axis=None):
        raise InputError(f"{place} matches no sample, neither by id nor by position.")
    return joined


def write_findings(
    path: Path | str,
    found: Findings,
    sources: Sequence[Path | str] = (),
    warnings: Sequence[str] = (),
    command: Sequence[str] = (),
    anonymous: bool = False,
) -> str:
    """Write the page, and return a line on what it holds of each sample.

    `command` holds the program's arguments. No folder of theirs or of `sources` is shown.
    """
    model = found.model
    screen = Screen(found.study, model.result_, anonymous)
    contrasts = {level: screen.contrasts(own) for level, own in found.contrasts.items()}
    found = replace(found, contrasts=contrasts)
    if anonymous and found.outcome:
        found = replace(found, survival=rounded_survival(model.labels_, found.outcome))
    hide = folder_hider(sources, command)
    keys = level_keys(model.result_, screen.rare_labels)
    levels = list(describe_levels(found, screen, keys))
    data = explore(found, screen, levels)
    held = _held_columns(data)
    targets = _targets(found)
    assigned = np.flatnonzero(model.labels_ >= 0)
    choices = dict(model.choices_)
    remarks = [note for note in choices.pop("notes", ()) if note not in warnings]
    # What was said while reading and fitting may quote any id or cell.
    others = [text for text in warnings if text not in found.warnings]
    parts, clusters_of_parts = common_parts(found.levels)
    write_page(
        path,
        "report.html",
        warnings=screen.texts(map(hide, found.warnings if anonymous else found.warnings + others)),
        found=found,
        screen=screen,
        method=type(model).__name__,
        n_unshown=len(others) if anonymous else 0,
        remarks=screen.texts(remarks),
        notes=[] if anonymous else screen.texts(map(hide, found.study.notes)),
        command=shlex.join(["nearkin", *map(hide, command)]) if command else call_text(model),
        seed=seed_of(model),
        methods=" ".join(methods_sentences(found)),
        choices=json.dumps(choices, indent=2, ensure_ascii=False, default=str),
        data=data,
        held=held,
        levels=levels,
        tree=partial(overview.tree_figure, clusters_of_parts, np.bincount(parts), keys),
        rivals=_rivals(model.n_clusters_scores_, model.n_clusters_),
        **_network(found, keys[model.n_clusters_]),
        is_edited=is_regrouped(model),
        doubtful=assigned[np.argsort(model.confidence_[assigned], kind="stable")[:_LEAST_CERTAIN]],
        targets=targets,
        n_features=sum(view.values.shape[1] for view in described_views(targets)),
        losses={name: loss for name, loss in model.history_.items() if name != "total"},
        columns=_ranked(found, screen),
        batch_table=_batch_table(found, anonymous),
        features=features,
        flow=flow,
        links=links,
        maps=maps,
        overview=overview,
        group=FEWEST,
        marked_views=MARKED_VIEWS,
        significant=SIGNIFICANT,
        stable=STABLE,
    )
    if anonymous:
        return "The report is anonymous: it holds no id, and no value of a single sample."
    n_held = sum(map(len, held))
    columns = {0: "no columns", 1: "1 column"}.get(n_held, f"{n_held:,} columns")
    return f"The report holds ids, results and {columns}; --anonymous keeps them out."


def _targets(found: Findings) -> Dataset:
    """The clustered nodes, which do not lack the views that are of other kinds."""
    if found.is_target.all():
        return found.dataset
    targets = found.dataset.take(found.is_target)
    return replace(targets, views=tuple(view for view in targets.views if view.present.any()))


def _held_columns(data: dict[str, Any]) -> pd.Series:
    """By view, the columns of which the page holds each value. The sheet's are under ""."""
    # A category's levels are features named "column=level".
    pairs = [(view, name.partition("=")[0]) for name, view, *_ in data["features"]]
    pairs += [(own["view"], own["name"]) for own in data["columns"]]
    return pd.DataFrame(pairs, columns=["view", "name"]).groupby("view")["name"].unique()


def _rivals(scores: Mapping[int, float], chosen: int) -> list[int]:
    """The other numbers of clusters that score about as well as the chosen one, or better."""
    own = scores.get(chosen, np.inf)
    least = own - _CLOSE_SCORE * abs(own)
    return [count for count in sorted(scores) if 1 < chosen != count and scores[count] >= least]


def _network(found: Findings, key: Key) -> dict[str, Any]:
    """The nodes with their names. Each kind that was not clustered is one more group, in grey."""
    if not found.is_graph:
        return {"kinds": []}
    nodes = found.nodes.assign(name=display_names(found.study), kind=found.dataset.node_kind)
    groups, kinds = pd.factorize(nodes["kind"].mask(found.is_target))
    nodes["cluster"] = np.where(groups < 0, nodes["cluster"], len(key) + groups)
    nodes["name"] = nodes["name"].mask(nodes["name"].isna(), nodes["id"])
    return {
        "nodes": nodes,
        "kinds": list(kinds),
        "node_key": Key([*key.titles, *kinds], key.colors + [MUTED] * len(kinds)),
    }


def _ranked(found: Findings, screen: Screen) -> list[Any]:
    """The sheet's columns: those that pass their test come first, then the closest.

    One that is a feature too is no evidence, nor is one with just the labels that guided the fit.
    """
    tables = [view for view in found.dataset.views if view.kind != "words"]
    fitted = {name for view in tables for name in (*(view.columns or ()), *view.categories)}
    known = found.model.known_
    is_given = known is not None and found.dataset.ids.isin(known["id"])
    guiding = [name for name, own in screen.sheet.items() if np.array_equal(own.notna(), is_given)]
    table = found.associations
    table = table.assign(
        passes=table["p_adjusted"] < SIGNIFICANT,
        is_fitted=table["column"].isin(fitted),
        is_guiding=table["column"].isin(guiding),
    ).sort_values(["passes", "association"], ascending=False)
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _batch_table(found: Findings, anonymous: bool) -> pd.DataFrame | None:
    """The batches by the clusters. Batches that are dates or people are only numbered."""
    for column in batch_columns(found.dataset):
        if is_personal("", column, is_label=True):
            column = column.rank(method="dense")
        elif anonymous:
            column = without_rare_values(column)
        return cross_table(found.model.labels_, column)[0]
    return None


def write_page(path: Path | str, template: str = "base.html", **context: Any) -> None:
    """The plain page takes a `title`, `warnings`, and headings as `sections`.

    Those go by the names of their files in templates/sections. They see the `context`, and draw
    a figure with `plot(figure)`.
    """
    page = _environment().get_template(template).render(context)
    with atomic_file(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("nearkin.report"),
        autoescape=True,
        optimized=False,  # Each template runs once, so that would take longer than it saves.
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        plot=_plot,
        plain=unwrap,
        static=_static,
        muted=MUTED,
        font=FONT,
        meanings=MEANINGS,
        few=FEW,
        sheet=sheet,
        version=nearkin.__version__,
    )
    environment.filters.update(
        thousands="{:,.0f}".format,
        percent="{:.0%}".format,
        number=lambda value, form=".2f": "" if pd.isna(value) else format(value, form),
        p=p_text,
        packed=partial(_script_json, arrays=_pack),
    )
    # Compiling takes half the time of a small page. Without a private temporary folder to keep
    # the outcome in, or without room there, it is done anew.
    with suppress(OSError, RuntimeError):
        environment.bytecode_cache = FileSystemBytecodeCache()
        list(map(environment.get_template, environment.list_templates()))
    environment.bytecode_cache = None
    return environment


def _static(name: str, package: str = "nearkin.report", folder: str = "static") -> Markup:
    return Markup(files(package).joinpath(folder, name).read_text(encoding="utf-8"))


def _plot(figure: Plot) -> Markup:
    return Markup(
        '<figure><div class="plot" style="height:{}px"></div>'
        '<script type="application/json">{}</script>'
        '<button class="save" type="button">Save SVG</button></figure>'
    ).format(figure["layout"]["height"], _script_json(figure, methodcaller("tolist")))


def _script_json(content: Any, arrays: Callable[[Array], Any]) -> Markup:
    """JSON in which no text can end the script element. NaN becomes null."""
    text = orjson.dumps(content, arrays, orjson.OPT_NON_STR_KEYS).decode()
    return Markup(text.replace("<", "\\u003c"))


def _pack(numbers: Array) -> Any:
    """As base64 of gzip, with the name of the typed array that reads it.

    Words are never packed, so that a search of the file finds them.
    """
    if numbers.dtype == object:
        return numbers.tolist()
    if numbers.dtype != np.uint8:
        numbers = numbers.astype("<f4" if numbers.dtype.kind == "f" else "<i4")
    packed = gzip.compress(numbers.tobytes(), compresslevel=1, mtime=0)
    return {
        "type": f"{numbers.dtype.name.title()}Array",
        "packed": base64.b64encode(packed).decode(),
    }
