"""What each estimator parameter may be. A name means the same in every estimator."""

from collections.abc import Callable, Mapping, Sequence
from math import inf, isfinite
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np

from nearkin.data.dataset import Dataset
from nearkin.data.errors import InputError, listing
from nearkin.methods.consensus.vote import AUTOMATIC
from nearkin.preprocessing.scaling import PREPARATIONS
from nearkin.preprocessing.weighting import Overrides

Rule = tuple[Callable[[Any], bool], str]


def _number(low: float, high: float = inf, kind: Any = Real) -> Rule:
    def allows(value: Any) -> bool:
        is_number = isinstance(value, kind) and not isinstance(value, bool)
        return is_number and isfinite(value) and low <= value <= high

    noun = "a whole number" if kind is Integral else "a number"
    return allows, f"{noun} from {low:g}" + (f" to {high:g}" if high < inf else "")


def _one_of(*options: Any) -> Rule:
    def allows(value: Any) -> bool:
        return isinstance(value, str | None) and value in options

    return allows, " or ".join(map(repr, options))


def _instance(kinds: Any, wording: str) -> Rule:
    return lambda value: isinstance(value, kinds), wording


def _either(*rules: Rule) -> Rule:
    return lambda value: any(allows(value) for allows, _ in rules), " or ".join(w for _, w in rules)


def _by_view(rule: Rule) -> Rule:
    def allows(value: Any) -> bool:
        values = value.values() if isinstance(value, Mapping) else value
        is_many = isinstance(value, Mapping | list | tuple | np.ndarray)
        return all(map(rule[0], values)) if is_many else rule[0](value)

    return allows, f"{rule[1]}, for all views or in a list or a dict by view"


def _is_range(value: Any) -> bool:
    is_pair = isinstance(value, tuple | list) and len(value) == 2
    return is_pair and all(map(_POSITIVE_COUNT[0], value)) and value[0] <= value[1]


_AUTO = _one_of("auto")
_NONE = _one_of(None)
_COUNT = _number(0, kind=Integral)
_POSITIVE_COUNT = _number(1, kind=Integral)
_FLAG = _instance(bool | np.bool_, "True or False")
_GENERATOR = _instance(np.random.RandomState | np.random.Generator, "a NumPy generator")

_RULES: dict[str, Rule] = {
    "n_clusters": _either(_AUTO, _POSITIVE_COUNT, (_is_range, "a range such as (3, 8)")),
    "random_state": _either(_NONE, _COUNT, _GENERATOR),
    "preparation": _by_view(_one_of(None, "auto", *PREPARATIONS)),
    "view_weights": _by_view(_either(_AUTO, _number(0))),
    "by": _one_of("communities", "roles"),
    "directed": _either(_NONE, _FLAG),
    "target_kind": _either(_NONE, _instance(str, "the name of a kind of node")),
    "graph_trust": _either(_AUTO, _number(0, 1)),
    "n_neighbors": _either(_AUTO, _NONE, _POSITIVE_COUNT),
    "text_model": _either(_NONE, _instance(str, "the name of a sentence-transformers model")),
    "preset": _one_of("fast", "paper"),
    "device": _instance(str, "the name of a device, such as 'auto', 'cpu' or 'cuda'"),
    "callback": _either(_NONE, (callable, "a function")),
    "checkpoint": _either(_NONE, _instance(str | PathLike, "a path")),
    "resume": _FLAG,
    "align_sections": _FLAG,
    "shared_encoder": _FLAG,
    "learning_rate": _either(_NONE, _number(0)),
    "confident_share": _either(_NONE, _number(0.001, 1)),
    "positives": _one_of(None, "node", "cluster", "all"),
    "negatives": _one_of(None, "centers", "all"),
    "augmentation": _one_of(None, "drop_edges", "add_edges", "diffusion", "mask_features"),
    "batch_size": _either(_NONE, _POSITIVE_COUNT),
    "n_restarts": _either(_NONE, _POSITIVE_COUNT),
    "smoothing_steps": _either(_NONE, _COUNT),
}
_RULES_BY_ENDING = {"weight": _either(_NONE, _number(0)), "epochs": _either(_NONE, _COUNT)}


def check_parameters(parameters: Mapping[str, Any]) -> None:
    for name, value in parameters.items():
        rule = _RULES.get(name) or _RULES_BY_ENDING.get(name.rpartition("_")[2])
        if rule and not rule[0](value):
            raise InputError(f"{name} must be {rule[1]}, not {value!r}.")


def chosen(value: Any) -> Any:
    """The user's value, or None where the choice is left to the data."""
    return None if isinstance(value, str) and value == "auto" else value


def allowed_counts(n_clusters: Any) -> range:
    """The numbers of clusters that a fit may find. None stands for "auto"."""
    if chosen(n_clusters) is None:
        return AUTOMATIC
    return range(np.min(n_clusters), np.max(n_clusters) + 1)


def overrides_of(
    preparation: Any, view_weights: Any, dataset: Dataset, has_edges: bool = False
) -> Overrides:
    """The user's choices for each view. Only where edges count may every weight be 0."""
    names = [view.name for view in dataset.views]
    weights = _chosen_by_view("view_weights", view_weights, names)
    if len(weights) == len(names) and not any(weights.values()) and not has_edges:
        raise InputError("Every view and the graph, if any, have weight 0. Let one of them count.")
    return Overrides(_chosen_by_view("preparation", preparation, names), weights)


def _chosen_by_view(parameter: str, value: Any, names: Sequence[str]) -> dict[str, Any]:
    if isinstance(value, list | tuple | np.ndarray):
        if len(value) != len(names):
            raise InputError(f"{parameter} has {len(value)} entries for {len(names)} views.")
        value = dict(zip(names, value, strict=True))
    by_name = value if isinstance(value, Mapping) else dict.fromkeys(names, value)
    if unknown := set(map(str, by_name)) - set(names):
        raise InputError(
            f"{parameter} names {listing(unknown)}, but the views are {listing(names, 20)}."
        )
    return {str(name): item for name, item in by_name.items() if chosen(item) is not None}
