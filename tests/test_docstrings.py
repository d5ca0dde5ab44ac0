"""Every public name has a full numpydoc docstring, and every example in the package runs."""

import doctest
import inspect
from importlib import import_module

import pytest
from numpydoc.docscrape import NumpyDocString
from sklearn.base import BaseEstimator

from scripts.build_site import PACKAGE, module_name, public_modules


def modules_with_examples():
    paths = (path for path in sorted(PACKAGE.rglob("*.py")) if ">>> " in path.read_text("utf-8"))
    return [module_name(path) for path in paths]


def public_objects():
    """What each `__all__` lists, and the methods that its classes have from nearkin."""
    found = {}
    for module in map(import_module, public_modules()):
        for name in module.__all__:
            item = getattr(module, name)
            if callable(item):
                found.setdefault(item, f"{module.__name__}.{name}")
            if inspect.isclass(item):
                for member, method in inspect.getmembers(item, inspect.isfunction):
                    if not member.startswith("_") and method.__module__.startswith("nearkin"):
                        found.setdefault(method, f"{name}.{member}")
    return found


def names_in(section):
    return {name.strip("*\\ ") for entry in section for name in entry.name.split(",")}


def gaps(item):
    """What the docstring lacks, or has to spare."""
    doc, signature = NumpyDocString(inspect.getdoc(item) or ""), inspect.signature(item)
    parameters = set(signature.parameters) - {"self"}
    documented = names_in(doc["Parameters"] + doc["Other Parameters"])
    attributes = names_in(doc["Attributes"])
    found = [f"parameter {name}" for name in sorted(parameters - documented - attributes)]
    found += [f"no such parameter: {name}" for name in sorted(documented - parameters)]
    needed = ["Summary"]
    if "self" not in signature.parameters:  # A method's example is its class's.
        needed.append("Examples")
    if not inspect.isclass(item) and signature.return_annotation not in (None, "None"):
        needed.append("Returns")
    if inspect.isclass(item) and issubclass(item, BaseEstimator):
        needed.append("Attributes")
    return found + [section for section in needed if not any(doc[section])]


PUBLIC = public_objects()


@pytest.mark.parametrize("item", PUBLIC, ids=list(PUBLIC.values()))
def test_a_public_name_is_fully_documented(item):
    assert gaps(item) == []


def test_gaps_are_noticed():
    def scale(values, factor) -> float:
        """Scale.

        Parameters
        ----------
        values, size : float
            Numbers.
        """

    assert gaps(scale) == ["parameter factor", "no such parameter: size", "Examples", "Returns"]


@pytest.mark.parametrize("module", modules_with_examples())
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.testmod(import_module(module), optionflags=flags).failed == 0
