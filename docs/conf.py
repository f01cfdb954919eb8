"""Builds the manual as a site: sphinx-build -W docs site

The API reference and the gallery are written into docs/generated/ first, from the docstrings and the dashboard's views.
"""

import sys
from pathlib import Path

import dsph_explorer as de

sys.path.insert(0, str(Path(__file__).parent))
import generate

project, release, author = "dsph_explorer", de.__version__, "The dsph_explorer contributors"
copyright = author
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
default_role = "code"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
# A word in a parameter's type, such as "shape", may also be the name of several attributes.
suppress_warnings = ["ref.python"]
html_theme, html_title = "furo", f"dsph_explorer {release}"


def setup(app):
    app.connect("builder-inited", lambda app: generate.write_all(Path(app.srcdir) / "generated"))
