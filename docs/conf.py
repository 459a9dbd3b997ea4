"""The site: ``uv run --group docs sphinx-build -W docs docs/_build``. See site.md."""

import sys
from importlib import metadata
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "_ext"))

project = html_title = "amplify_edu"
release = metadata.version("amplify-edu")
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",
    "book_notebooks",
    "book_explorers",
    "book_reference",
    "book_search",
    "book_pdf",
    "book_slides",
]
exclude_patterns = ["_build", "_frames", "**/.ipynb_checkpoints"]
templates_path = ["_templates"]

nb_execution_mode = "off"
nb_render_markdown_format = "myst"  # Markdown in an output has tables and links too
nb_mime_priority_overrides = [("*", "application/vnd.jupyter.widget-view+json", None)]
myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True  # as in JupyterLab, $$ needs no blank line before it
myst_heading_anchors = 4
highlight_language = "none"
smartquotes = False  # s' is a next state, and --out is a flag

default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "pydata_sphinx_theme"
html_static_path = ["_static"]
html_css_files = ["book.css"]
html_js_files = [("book.js", {"defer": "defer"})]
html_scaled_image_link = False  # book.js enlarges a figure in place
html_domain_indices = False
html_show_copyright = False
html_sourcelink_suffix = ""
html_context = {"default_mode": "auto"}
html_sidebars = {"**": ["book-contents"]}
html_theme_options = {
    "navbar_center": [],
    "secondary_sidebar_items": ["page-toc", "notebook-download", "other-formats"],
    "footer_start": [],
    "footer_end": [],
}
