"""One way to set, describe and run any method: a nearkin estimator, another, or a function."""

from collections.abc import Callable, Mapping
from functools import partial
from inspect import isclass, signature
from pkgutil import resolve_name
from typing import Any

from sklearn.base import DensityMixin, clone

from nearkin.data.dataset import Dataset
from nearkin.data.errors import InputError
from nearkin.estimators.base import Clusterer
from nearkin.evaluation.baseline import mean_fill
from nearkin.evaluation.missing import blank

SET_BY_THE_RUN = frozenset({"n_clusters", "random_state"})


def load_method(method: Any) -> Any:
    """An estimator or a function, from one of those, a class, or the "module:name" of any."""
    try:
        found = resolve_name(method) if isinstance(method, str) else method
        return configured(found() if isclass(found) else found, {})
    except Exception as error:  # Importing runs the user's own code.
        raise InputError(
            f"Cannot use the method {method!r}: {error}. Give a function or a scikit-learn "
            "clusterer, as in sklearn.cluster:Birch, or mine:cluster for a function in mine.py."
        ) from error


def setting_names(method: Any) -> dict[str, str]:
    """For each parameter of the method, or of a step of it, the name without that of the step."""
    return {name: name.rpartition("__")[2] for name in _parameters(method)}


def configured(method: Any, settings: Mapping[str, Any]) -> Any:
    """A copy of the method, with those of the settings that it has."""
    own = {name: settings[key] for name, key in setting_names(method).items() if key in settings}
    if not hasattr(method, "fit"):
        return partial(method, **own)
    from sklearn.pipeline import Pipeline  # Slow to import.

    model = clone(method).set_params(**own)
    last = model[-1] if isinstance(model, Pipeline) else model
    if isinstance(last, DensityMixin) and "n_clusters" in settings:  # A mixture.
        last.set_params(n_components=settings["n_clusters"])
    return model


def settings_text(method: Any) -> str:
    """The preset, and each parameter that is not at its default."""
    original = type(method) if hasattr(method, "fit") else getattr(method, "func", method)
    defaults = _defaults(original)
    changed = [
        f"{name}={value}"
        for name, value in _parameters(method).items()
        if name in defaults.keys() - SET_BY_THE_RUN
        and (name == "preset" or repr(value) != repr(defaults[name]))
    ]
    return " ".join(", ".join(changed).split())


def find_clusters(method: Any, dataset: Dataset, seed: int = 0) -> Any:
    """Run the method. Any but nearkin's own gets the plain arrays that its signature names."""
    fit = getattr(method, "fit", method)
    named = signature(fit).parameters
    first, *others = named
    # The benchmarks' peers ask for a whole data set too.
    if isinstance(method, Clusterer) or named[first].annotation is Dataset:
        return fit(dataset).labels_
    data = _array(first, dataset, seed)
    more = {
        name: _array(name, dataset, seed) for name in others if name in ("present", "adjacency")
    }
    found = getattr(method, "fit_predict", fit)(data, **more)
    return getattr(found, "labels_", found)


def _array(name: str, dataset: Dataset, seed: int) -> Any:
    """A new array each time, so that no method can change what the next one gets."""
    if name in ("views", "Xs"):
        return [blank(view.values, view.present) for view in dataset.views]
    if name == "present":
        return dataset.presence()
    if name != "adjacency" and dataset.views:
        return mean_fill(dataset, seed)
    graph = dataset.adjacency
    return None if graph is None else graph.maximum(graph.T)


def _parameters(method: Any) -> dict[str, Any]:
    return method.get_params() if hasattr(method, "fit") else _defaults(method)


def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in signature(function).parameters.items()}
