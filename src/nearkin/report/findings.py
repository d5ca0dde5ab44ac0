"""All that is worked out about a fitted model for its report, its tables and its record."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd

from nearkin.analysis.artefacts import BatchEffect, batch_effects, gap_warnings, mirror_warnings
from nearkin.analysis.associations import find_associations
from nearkin.analysis.markers import Contrast, contrasts_by_level, marker_table
from nearkin.analysis.partitions import Network, cluster_members, describe_network, leading_nodes
from nearkin.analysis.profiles import profile_table
from nearkin.analysis.survival import Outcome, Survival, survival_of
from nearkin.data.dataset import Array, Dataset, Study, as_text
from nearkin.data.matrices import missing_cells
from nearkin.estimators.diagnostics import diagnose_quickly
from nearkin.estimators.fitting import STABLE
from nearkin.evaluation.metrics import score
from nearkin.output.network import nodes_of

TABLES = ("profiles.csv", "markers.csv", "view_shares.csv", "axis_features.csv", "survival.csv")


@dataclass(frozen=True)
class Findings:
    model: Any
    study: Study
    is_target: Array  # False for a node of a kind that only informed the fit.
    levels: dict[int, Array]  # The labels at each level of the tree, coarse to fine.
    contrasts: dict[int, list[Contrast]]  # By level.
    missing_cells: dict[str, int]
    associations: pd.DataFrame
    scores: dict[str, float] | None
    outcome: Outcome | None
    survival: Survival | None
    nodes: pd.DataFrame  # The rows of nodes.csv, and none if there is no graph.
    network: Network | None
    batches: dict[str, BatchEffect]
    diagnostics: Any
    imputation_error: dict[str, dict[str, float | None]]
    warnings: list[str]

    @property
    def dataset(self) -> Dataset:
        return self.study.dataset

    @property
    def is_graph(self) -> bool:
        return not self.nodes.empty

    @property
    def has_shares(self) -> bool:
        return len(self.dataset.views) > 1 and self.model.view_shares_ is not None

    @property
    def unit(self) -> str:
        return "nodes" if self.is_graph else "samples"

    def tables(self) -> dict[str, pd.DataFrame]:
        """Those of `TABLES` that apply, by name."""
        model = self.model
        tables = {"markers.csv": marker_table(self.contrasts[model.n_clusters_])}
        if self.dataset.views:
            tables["profiles.csv"] = profile_table(self.dataset, model.labels_)
        if self.has_shares:
            samples = pd.DataFrame({"id": self.dataset.ids, "cluster": model.labels_})
            shares = pd.DataFrame(model.view_shares_, columns=model.view_names_)
            tables["view_shares.csv"] = pd.concat([samples, shares], axis=1)
        if (features := model.axis_features_) is not None and len(features):
            tables["axis_features.csv"] = features
        if self.survival:
            tables["survival.csv"] = self.survival.curves
        return tables

    def record(self) -> dict[str, Any]:
        """The findings' part of run.json."""
        tests = self.associations.set_index("column")
        shares = None
        if self.has_shares:
            shares = dict(
                zip(self.model.view_names_, self.model.cluster_view_shares_.T, strict=True)
            )
        survival = self.survival and {
            "test": "log-rank",
            **vars(self.survival),
            "clusters": self.survival.clusters.to_dict("records"),
            "curves": self.survival.curves.to_dict("records"),
        }
        network = None
        if self.network:
            central = leading_nodes(self.nodes, "centrality")
            members = cluster_members(central["cluster"].to_numpy(), self.model.n_clusters_)
            network = {
                "modularity": self.network.modularity,
                "conductance": self.network.conductance,
                "central_members": [central["id"].iloc[rows].tolist() for rows in members],
            }
        return {
            "diagnostics": self.diagnostics and asdict(self.diagnostics),
            "imputation_error": self.imputation_error,
            "associations": tests["association"].to_dict(),
            "association_tests": tests.drop(columns="association").to_dict("index"),
            "scores": self.scores,
            "survival": survival,
            "network": network,
            "batches": {name: asdict(effect) for name, effect in self.batches.items()},
            "view_shares": shares,
        }


def examine(
    model: Any, study: Study, *, refit: bool = True, outcome: Outcome | None = None
) -> Findings:
    """`refit` adds what only the page needs: stability, imputation errors, all the markers."""
    dataset = study.dataset
    labels = model.labels_
    kinds = pd.Series(0 * labels if dataset.node_kind is None else dataset.node_kind)
    is_target = kinds.isin(kinds[labels >= 0].unique()).to_numpy()
    if study.labels is not None:  # A node of another kind is not wrong for having no cluster.
        study = replace(study, labels=study.labels.where(is_target))
    sheet = sheet_of(study)
    if outcome:  # A time means nothing without its event, so neither is compared as a plain column.
        del sheet[outcome.time_name], sheet[outcome.event_name]
    n_missing = {view.name: int(missing_cells(view).sum()) for view in dataset.views}
    has_gaps = any(n_missing.values()) or not dataset.presence()[is_target].all()
    diagnostics = diagnose_quickly(model, dataset) if refit else None
    # Roles are meant to follow the degree.
    suspects = replace(dataset, adjacency=None) if "by" in model.choices_ else dataset
    levels = model.result_.labels_by_level()
    # A tissue's links are not the user's.
    is_graph = dataset.adjacency is not None and dataset.coordinates is None
    return Findings(
        model=model,
        study=study,
        is_target=is_target,
        levels=levels,
        contrasts=contrasts_by_level(dataset, levels if refit else {model.n_clusters_: labels}),
        missing_cells=n_missing,
        associations=find_associations(labels, sheet),
        scores=known_scores(study, labels),
        outcome=outcome,
        survival=survival_of(labels, outcome) if outcome else None,
        nodes=nodes_of(model, dataset) if is_graph else pd.DataFrame(),
        network=describe_network(dataset.adjacency, labels, model.n_clusters_)
        if is_graph
        else None,
        batches=batch_effects(model, dataset),
        diagnostics=diagnostics,
        imputation_error=model.imputation_error(dataset) if refit and has_gaps else {},
        warnings=[
            *_doubts(diagnostics, model.n_clusters_),
            *mirror_warnings(suspects, labels, study.metadata),
            *gap_warnings(dataset, labels),
        ],
    )


def known_scores(study: Study, labels: Array) -> dict[str, float] | None:
    if study.labels is None or study.labels.isna().all():
        return None
    return score(study.labels, labels)


def _doubts(diagnostics: Any, n_clusters: int) -> list[str]:
    if not diagnostics:
        return []
    if diagnostics.stable or n_clusters == 1:
        return diagnostics.notes
    fault = "no more distinct than cuts through noise or a continuum"
    if diagnostics.stability < STABLE:
        fault = f"unstable (stability {diagnostics.stability:.2f} of 1)"
    advice = "The data may hold no such groups. Try another number before you rely on them."
    return [f"The clusters are {fault}. {advice}", *diagnostics.notes]


def display_names(study: Study) -> Array | None:
    """The nodes' `Label`, as Gephi calls it, unless that column holds classes."""
    names = pd.DataFrame(study.metadata).get("Label")
    if names is None or study.dataset.adjacency is None or 2 * names.nunique() <= names.count():
        return None
    return as_text(names)


def sheet_of(study: Study) -> dict[str, pd.Series]:
    """The label column, then the sample sheet's."""
    sheet = {} if study.labels is None else {str(study.labels.name or "label"): study.labels}
    for name, column in () if study.metadata is None else study.metadata.items():
        if name != "Label" or display_names(study) is None:
            sheet.setdefault(str(name), column)
    return sheet
