"""Sphinx's settings. `build.py` gathers the pages and runs it."""

project = html_title = "lessonkit"
root_doc = "README"
extensions = ["myst_nb"]
exclude_patterns = ["_static"]
suppress_warnings = ["misc.highlighting_failure", "myst.header"]  # Any other fails the build.

html_theme = "furo"
html_show_copyright = html_copy_source = False
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_js_files = [("diagrams.js", {"type": "module"})]
highlight_language = "text"
pygments_dark_style = "github-dark"
smartquotes = False  # It would turn the two hyphens of a flag into a dash.

nb_execution_mode = "off"
nb_merge_streams = True
myst_heading_anchors = 6
