"""Sphinx's settings. scripts/build_site.py gathers the pages and calls it."""

import re

import nearkin

project = html_title = "nearkin"
release = nearkin.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
html_theme = "furo"
html_show_copyright = html_copy_source = smartquotes = False
default_role = "literal"

myst_enable_extensions = ["html_image"]
myst_heading_anchors = 4

# The docstrings give the types in words. scikit-learn documents what its own classes supply.
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator, _MetadataRequester, _SetOutputMixin, tuple",
}
autosummary_generate = numpydoc_show_class_members = False


def setup(app):
    def is_routing(app, what, name, member, skip, options):
        return name.endswith("_request") or None

    def escape_shapes(app, what, name, member, options, lines):
        """In "shape (n_clusters_,)" the underscore would make a link."""
        lines[:] = [re.sub(r"_(?=[,)])", r"\\_", line) if " : " in line else line for line in lines]

    app.connect("autodoc-process-docstring", escape_shapes, priority=100)
    app.connect("autodoc-skip-member", is_routing)
