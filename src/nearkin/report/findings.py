"""All that is worked out about a fitted model for its report and its record."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from nearkin.data.dataset import Array, Study
from nearkin.data.matrices import missing_cells
from nearkin.estimators.diagnostics import STABLE
from nearkin.evaluation.metrics import score
from nearkin.report.associations import association, mirror_warnings
from nearkin.report.markers import Contrast, contrasts


@dataclass(frozen=True)
class Findings:
    model: Any
    study: Study
    contrasts: list[Contrast]
    missing_cells: dict[str, int]
    # The label column, then the sample sheet's, and how closely the clusters follow each.
    sheet: dict[str, pd.Series]
    associations: dict[str, float | None]
    scores: dict[str, float] | None
    diagnostics: Any
    imputation_error: dict[str, dict[str, float | None]]
    warnings: list[str]


def examine(model: Any, study: Study, *, refit: bool = True) -> Findings:
    """Without `refit`, stability and the imputation's error are not measured."""
    dataset, labels = study.dataset, model.labels_
    sheet = _sheet(study)
    n_missing = {view.name: int(missing_cells(view).sum()) for view in dataset.views}
    has_gaps = any(n_missing.values()) or not all(v.present.all() for v in dataset.views)
    diagnostics = model.diagnose(dataset) if refit else None
    warnings = mirror_warnings(dataset, labels, study.metadata)
    if diagnostics and not diagnostics.stable:
        fault = "no more distinct than in noise"
        if diagnostics.stability < STABLE:
            fault = f"unstable (stability {diagnostics.stability:.2f} of 1)"
        advice = "The data may hold no such groups. Try another number before you rely on them."
        warnings.insert(0, f"The clusters are {fault}. {advice}")
    return Findings(
        model=model,
        study=study,
        contrasts=contrasts(dataset, labels),
        missing_cells=n_missing,
        sheet=sheet,
        associations={name: association(labels, column) for name, column in sheet.items()},
        scores=known_scores(study, labels),
        diagnostics=diagnostics,
        imputation_error=model.imputation_error(dataset) if refit and has_gaps else {},
        warnings=warnings,
    )


def known_scores(study: Study, labels: Array) -> dict[str, float] | None:
    if study.labels is None or study.labels.isna().all():
        return None
    return score(study.labels, labels)


def _sheet(study: Study) -> dict[str, pd.Series]:
    sheet = {} if study.labels is None else {str(study.labels.name or "label"): study.labels}
    if study.metadata is not None:
        for name, column in study.metadata.items():
            sheet.setdefault(str(name), column)
    return sheet
