"""What the API reference lists documents its parameters and its result."""

import inspect
import re
import runpy
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

import fastvec

DOCS = Path(__file__).parents[1] / "docs"
REFERENCE = (DOCS / "reference.rst").read_text("utf-8")
INTERNAL = runpy.run_path(str(DOCS / "conf.py"))["internal_methods"]


def listed():
    module = None
    for kind, name, only in re.findall(
        r"^\.\. (\w+):: (\S+)(?:\n +:members: (.+))?", REFERENCE, re.M
    ):
        if name == "fastvec.sklearn" and not find_spec("sklearn"):
            continue
        if kind in ("currentmodule", "automodule"):
            module = import_module(name)
        if kind in ("autoclass", "autofunction"):
            yield name, getattr(module, name)
        elif kind == "automodule":
            for each in only.split(", ") if only else vars(module):
                value = getattr(module, each)
                if each[0] != "_" and callable(value) and value.__module__ == module.__name__:
                    yield f"{name}.{each}", value


def section(doc, heading):
    found = re.search(rf"^(?:{heading}):\n((?:(?:    .*)?\n)+)", doc + "\n", re.MULTILINE)
    return found[1] if found else ""


def gaps_of(value, is_method=False):
    doc, signature = inspect.getdoc(value), inspect.signature(value)
    if not doc:
        return ["no docstring"]
    parameters = list(signature.parameters)[is_method:]
    if inspect.isclass(value) and value.__init__ is not object.__init__:
        doc += "\n\n" + inspect.cleandoc(value.__init__.__doc__ or "")
    is_tuple = inspect.isclass(value) and issubclass(value, tuple)
    described = re.findall(
        r"^    \**(\w+):", section(doc, "Attributes" if is_tuple else "Args"), re.M
    )
    gaps = [f"{name} is not described" for name in parameters if name not in described]
    gaps += [f"{name} is no parameter" for name in described if name not in parameters]
    # Without parameters, the summary line is the result.
    has_result = signature.return_annotation not in (None, "None", signature.empty)
    if (
        parameters
        and has_result
        and not inspect.isclass(value)
        and not section(doc, "Returns|Yields")
    ):
        gaps.append("the result is not described")
    return gaps


def test_the_reference_lists_every_exported_name():
    assert set(fastvec.__all__) <= set(dict(listed()))


@pytest.mark.parametrize("name", dict(listed()))
def test_parameters_and_results_are_documented(name):
    value = dict(listed())[name]
    gaps = {name: gaps_of(value)}
    for member in dir(value) if inspect.isclass(value) else ():
        found, static = getattr(value, member, None), inspect.getattr_static(value, member)
        is_property = isinstance(static, property | cached_property)
        function = (getattr(static, "fget", None) or static.func) if is_property else found
        if member[0] == "_" or not getattr(function, "__module__", "").startswith("fastvec"):
            continue
        if inspect.isroutine(function) and member not in INTERNAL:
            is_method = is_property or inspect.isfunction(static)
            gaps[member] = gaps_of(function, is_method)
    assert not {member: each for member, each in gaps.items() if each}


def test_gaps_are_found():
    def function(first, second) -> int:
        """Add.

        Args:
            first: A number.
            third: Another.
        """

    assert gaps_of(function) == [
        "second is not described",
        "third is no parameter",
        "the result is not described",
    ]
