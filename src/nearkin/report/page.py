"""report.html: what its templates are given."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nearkin.analysis.profiles import described_views
from nearkin.analysis.significance import FEW, SIGNIFICANT
from nearkin.data.wording import listing
from nearkin.evaluation.metrics import MEANINGS
from nearkin.report.columns import cross_table
from nearkin.report.explorer import Explorer, explore
from nearkin.report.figures import clusters, features, gaps, graphs, sheet
from nearkin.report.findings import Findings
from nearkin.report.html import write_page
from nearkin.report.levels import CROSSED_LEVELS, MARKED_VIEWS, describe_levels
from nearkin.report.personal import is_personal
from nearkin.report.privacy import GROUP, Cleared, clear
from nearkin.report.provenance import Paths, call_text, is_regrouped, methods_paragraph, seed_of

_LEAST_CERTAIN = 10
_LISTED_FEATURES = 50


def write_findings(
    path: Path | str,
    found: Findings,
    sources: Sequence[Path | str] = (),
    warnings: Sequence[str] = (),
    command: Sequence[str] = (),
    anonymous: bool = False,
) -> str:
    """Write the page, and return a sentence on what it holds of each sample.

    `command` holds the program's arguments. No folder of theirs or of `sources` is shown.
    """
    cleared = clear(found, anonymous)
    found = cleared.found
    paths = Paths.of(sources, command)
    model = found.model
    dataset = found.study.dataset
    levels = list(describe_levels(cleared))
    explorer = explore(cleared, levels)
    assigned = np.flatnonzero(model.labels_ >= 0)
    # What was said while reading and fitting may quote any id or cell.
    others = [text for text in warnings if text not in found.warnings]
    of_reading = cleared.texts(map(paths.hide, found.study.notes))
    choices = {name: value for name, value in model.choices_.items() if name != "notes"}
    write_page(
        path,
        "report.html",
        found=found,
        model=model,
        dataset=dataset,
        anonymous=anonymous,
        group=GROUP,
        method=type(model).__name__,
        unit=found.unit,
        inputs=list(_inputs(found)),
        warnings=cleared.texts(map(paths.hide, found.warnings + others * (not anonymous))),
        n_unshown=len(others) * anonymous,
        remarks=cleared.texts(n for n in model.choices_.get("notes", ()) if n not in warnings),
        notes=[] if anonymous else of_reading,
        command=paths.command_text(command) if command else call_text(model),
        seed=seed_of(model),
        methods=methods_paragraph(found),
        choices=json.dumps(choices, indent=2, ensure_ascii=False, default=str),
        explorer=explorer,
        holdings=list(_holdings(cleared, explorer)),
        withheld=cleared.withheld,
        draw={
            "clusters": clusters,
            "features": features,
            "gaps": gaps,
            "graphs": graphs,
            "sheet": sheet,
        },
        levels=levels,
        marked_views=MARKED_VIEWS,
        meanings=MEANINGS,
        n_unassigned=len(dataset) - len(assigned),
        unassigned=model.unassigned_,
        known=model.known_,
        is_edited=is_regrouped(model),
        guiding_columns=_guiding_columns(found),
        scores_known=_scores_known(found),
        doubtful=assigned[np.argsort(model.confidence_[assigned], kind="stable")[:_LEAST_CERTAIN]],
        absent={view.name: dataset.ids[~view.present] for view in dataset.views},
        share_complete=dataset.presence().all(axis=1).mean(),
        n_features=sum(view.values.shape[1] for view in described_views(dataset)),
        columns=_ranked(found.associations),
        fitted_columns=_fitted_columns(found),
        losses={name: loss for name, loss in model.history_.items() if name != "total"},
        batch_table=_batch_table(found),
        significant=SIGNIFICANT,
        few=FEW,
    )
    if anonymous:
        return "The report is anonymous: it holds no id, and no value of a single sample."
    held = f"For each sample, the report holds {'; '.join(_holdings(cleared, explorer))}."
    left = f" Left out as personal: {listing(cleared.withheld, 20)}." * bool(cleared.withheld)
    return f"{held}{left} --anonymous writes a report without any of this."


def _holdings(cleared: Cleared, explorer: Explorer) -> Iterator[str]:
    dataset = cleared.found.study.dataset
    yield "its id, cluster, confidence, place on the map and nearest samples, and the views it has"
    if dataset.coordinates is not None:
        yield "its place in the tissue"
    elif dataset.adjacency is not None:
        yield "its links, if it is among the nodes that are drawn"
    labelled = [next(iter(cleared.found.sheet))] if cleared.found.study.labels is not None else []
    if columns := list(dict.fromkeys([*labelled, *explorer.columns])):
        yield f"the columns {listing(columns, len(columns))}"
    for view in dataset.views:
        if names := explorer.features.get(view.name):
            categories = {f"{n}={x}": n for n, own in view.categories.items() for x in own}
            columns = list(dict.fromkeys(categories.get(name, name) for name in names))
            is_table = len(columns) <= _LISTED_FEATURES
            yield f"from {view.name}, {listing(columns, len(columns) if is_table else 3)}"
    if dataset.texts:
        yield "the start of its text, if that is among its cluster's most typical"
    if cleared.found.model.known_ is not None:
        yield "the label that it was given, if the data contradicts that"


def _inputs(found: Findings) -> Iterator[str]:
    """What the fit saw. A file of labels is not among it."""
    dataset = found.study.dataset
    yield from (view.name for view in dataset.views)
    if dataset.coordinates is not None:
        yield "the positions in the tissue"
    elif dataset.adjacency is not None:
        yield "the links"


def _ranked(associations: pd.DataFrame) -> list[Any]:
    """The columns that pass their test come first, then the closest."""
    table = associations.assign(passes=associations["p_adjusted"] < SIGNIFICANT)
    table = table.sort_values(["passes", "association"], ascending=False)
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _fitted_columns(found: Findings) -> set[str]:
    views = [view for view in found.study.dataset.views if view.kind != "words"]
    return {
        n for view in views for n in (*(view.columns or ()), *view.categories) if n in found.sheet
    }


def _guiding_columns(found: Findings) -> set[str]:
    """Those of the sheet that hold the labels which guided the fit, and nothing else."""
    if (known := found.model.known_) is None:
        return set()
    given = set(known["id"])
    return {
        n for n, own in found.sheet.items() if set(found.study.dataset.ids[own.notna()]) == given
    }


def _scores_known(found: Findings) -> bool:
    """Whether a sample that guided the fit counts in the scores."""
    known = found.model.known_
    study = found.study
    if known is None or study.labels is None:
        return False
    return bool(study.labels[study.dataset.ids.isin(known["id"])].notna().any())


def _batch_table(found: Findings) -> pd.DataFrame | None:
    """The batches by the clusters. Batches that are dates or people are only numbered."""
    batch = next((v.batch for v in found.study.dataset.views if v.batch is not None), None)
    if batch is None:
        return None
    column = pd.Series(batch).where(batch != "")
    if is_personal("", column, is_label=True):
        column = pd.Series(pd.factorize(column)[0] + 1).where(column.notna())
    return cross_table(found.model.labels_, column, CROSSED_LEVELS)[0]
