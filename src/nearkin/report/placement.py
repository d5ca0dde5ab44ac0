"""The report of `nearkin predict`: new samples beside the fitted ones."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nearkin.analysis.markers import contrasts
from nearkin.analysis.survival import Outcome, survival_of
from nearkin.data.dataset import Study
from nearkin.model.assignment import ASSIGNED, UNLIKE
from nearkin.report.figures.features import markers_figure
from nearkin.report.figures.maps import overlay_figure, pooled
from nearkin.report.page import write_page
from nearkin.report.privacy import Screen, rounded_survival
from nearkin.report.provenance import folder_hider
from nearkin.report.style import Key, model_key, other_color

_FIRST_NEW_HUE = 2  # Magenta. The hues before it are too like those of the first clusters.


def write_placement(
    path: Path,
    model: Any,
    placed: Any,
    table: pd.DataFrame,
    study: Study,
    outcome: Outcome | None,
    sources: Sequence[Path],
    warnings: Sequence[str],
    anonymous: bool,
) -> None:
    """`placed` holds the samples that `table` annotates, and `study` is all or a sample of them."""
    # The new groups are numbered on from the clusters.
    labels = (table["new_group"] + model.n_clusters_).fillna(table["cluster"]).to_numpy(int)
    groups = range(table["new_group"].nunique())
    studied = labels[table.index.get_indexer(study.dataset.ids)]
    screen = Screen(study, model.result_, anonymous)
    survival = outcome and (rounded_survival if anonymous else survival_of)(studied, outcome)
    key = model_key(model, screen.rare_labels)
    key = Key(
        key.titles + [f"new group {group}" for group in groups],
        key.colors + [other_color(_FIRST_NEW_HUE + group) for group in groups],
    )

    has_place = np.isin(placed.result_.reasons, [ASSIGNED, UNLIKE])
    fitted = model.embedding_, model.labels_
    new = placed.embedding_[has_place], labels[has_place]
    ids = table.index[has_place]
    if anonymous:
        fitted = pooled(*fitted)
        new = pooled(*new)
        ids = np.full(len(new[1]), "")
    sections = {
        "new_map": len(ids) and "Map",
        "shares": "Shares",
        "new_groups": groups and "New groups",
        "survival": survival and "Survival",
    }
    write_page(
        path,
        title="New samples",
        sections={name: heading for name, heading in sections.items() if heading},
        # What was said while reading may quote any id or cell.
        warnings=[] if anonymous else screen.texts(map(folder_hider(sources), warnings)),
        anonymous=anonymous,
        key=key,
        overlay=partial(overlay_figure, *fitted, key, *new, ids),
        then=model.result_.sizes.tolist(),
        now=pd.Series(labels).value_counts(),
        contrasts=groups and screen.contrasts(contrasts(study.dataset, studied)),
        markers_figure=markers_figure,
        survival=survival,
    )
