"""Imports point one way, also those inside functions and those only for type checkers."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import fastvec

ROOT = Path(fastvec.__file__).parent

# A module may import only from its own entry and from earlier ones. The longest match counts.
ORDER = """
    _support storage unspaced text settings kernels phrases.table subwords contents gensim_compat
    formats vectors corpus counts phrases training cluster models classifier fasttext reference
    recipes comparison ptb textbook wordnet sklearn
    utils parsing scripts test gensim_compat.patch cli __main__
""".split()  # noqa: SIM905


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): path for path in ROOT.rglob("*.py") if "site" not in path.parts[-3:]}
del MODULES["__init__"]  # It only gathers the public names.


def imports_of(path):
    found = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                found.add(inner if inner.removeprefix("fastvec.") in MODULES else node.module)
    return {name.removeprefix("fastvec.") for name in found if name.startswith("fastvec.")}


IMPORTS = {name: imports_of(path) for name, path in MODULES.items()}


def layer(module):
    entries = [entry for entry in ORDER if f"{module}.".startswith(f"{entry}.")]
    return ORDER.index(max(entries, key=len))


def test_packages_import_only_from_earlier_ones():
    assert "vectors.table" in IMPORTS["vectors.queries"]
    upward = [(a, b) for a in IMPORTS for b in IMPORTS[a] if layer(b) > layer(a)]
    assert not upward


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter(IMPORTS).prepare()
