"""Sphinx's settings. `make docs` builds from the project's root, so links work as on GitHub."""

import re

from fastvec import __version__ as release  # noqa: F401

project = "fastvec"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "docs/index"
include_patterns = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs/*.md", "docs/*.rst"]

myst_heading_anchors = 4
default_role = "literal"
# autodoc imports the code, so it sees the arguments that the models get from their settings.
autoclass_content = "both"
# Only fastvec calls these methods of vectors, so the reference leaves them out.
internal_methods = [
    *("add_follower", "composed_vectors", "derived_from", "from_container", "from_contents"),
    *("resolve", "to_arrays", "to_contents"),
]
# scikit-learn adds this method, whose docstring links to its own manual.
left_out = [*internal_methods, "set_score_request"]
autodoc_default_options = {"members": True, "exclude-members": ", ".join(left_out)}
autodoc_member_order = "bysource"
napoleon_use_ivar = True
# As plain sections, since Napoleon would take what comes before a colon for a type.
napoleon_custom_sections = ["Returns", "Yields"]
maximum_signature_line_length = 100
add_module_names = False
html_theme = "nature"
html_copy_source = html_show_copyright = False


def name_builtins(*arguments):
    """Sphinx cannot parse a default that prints as `<built-in function hash>`."""
    *_, signature, result = arguments
    return signature and re.sub(r"<built-in function (\w+)>", r"\1", signature), result


def setup(app):
    app.connect("autodoc-process-signature", name_builtins)
