"""The settings of the manual's site, which `make docs` builds with Sphinx.

The pages are plain Markdown, so that they also read well in the repository. Sphinx's own markup,
for the menu and the reference, is added here while they are read.
"""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import slide_env

GUIDES = """
    environment tabular training view your-own-idea experiments evaluation sharing search
    solver datasets language-models spgym boards play other-trainers comparison install
""".split()  # noqa: SIM905
MENU = {
    "Start here": ["First lesson <self>"],
    "Guides": GUIDES,
    "About": ["benchmarks", "architecture", "/CONTRIBUTING", "/CHANGELOG"],
    "Look up": ["reference"],
}
# In the reference, this comment stands for a module's `__all__`, or for the names that it lists.
NAMES = re.compile(r"<!-- names of ([\w.]+):?(.*?) -->")

project = html_title = "slide-env"
release = slide_env.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

# The source folder is the whole repository, so that a page can link to any file in it.
root_doc = "docs/index"
include_patterns = ["docs/*.md", "CHANGELOG.md", "CONTRIBUTING.md", "agents/**/README.md"]
exclude_patterns = [".*", "runs", "site"]
myst_heading_anchors = 4
smartquotes = False  # it would turn --size into a dash

autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings say what each argument takes
autodoc_inherit_docstrings = False
napoleon_numpy_docstring = False
napoleon_use_ivar = True
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = html_css_files = ["site.css"]
html_show_copyright = False
html_copy_source = False
html_show_search_summary = False  # a browser cannot fetch those from a file on disk


def add_markup(app, name, source):
    """Add the menu to the first page, and the docstrings to the reference."""
    if name == root_doc:
        for caption, pages in MENU.items():
            source[0] += fenced("toctree", ":hidden:", f":caption: {caption}", "", *pages)
    elif name == "docs/reference":
        shown = set()
        source[0] = NAMES.sub(lambda match: document(*match.groups(), shown), source[0])
    elif name.startswith("agents/"):
        source[0] = "---\norphan: true\n---\n" + source[0]  # a card is not in the menu


def fenced(directive, *lines):
    return "\n".join(["", f"```{{{directive}}}", *lines, "```", ""])


def document(module_name, listed, shown):
    """The markup for a module's names, less those that an earlier module has shown."""
    module, lines = importlib.import_module(module_name), [f".. currentmodule:: {module_name}", ""]
    for name in listed.split() or sorted(module.__all__, key=str.lower):
        value = getattr(module, name)
        if not callable(value) or value in shown:
            continue
        shown.add(value)
        if inspect.isclass(value):
            # Show what a class inherits from our own classes, and nothing from other packages.
            foreign = [base.__name__ for base in value.__mro__ if not is_ours(base)]
            options = ["   :members:", f"   :inherited-members: {', '.join(foreign)}"]
            lines += [f".. autoclass:: {name}", *options, "", *inherited_fields(value)]
        else:
            lines += [f".. autofunction:: {name}", ""]
    return fenced("eval-rst", *lines)


def inherited_fields(cls):
    """The markup for the fields that a dataclass inherits, which autodoc would leave out."""
    lines, seen = [], set()
    for base in filter(dataclasses.is_dataclass, cls.__bases__):
        names = [field.name for field in dataclasses.fields(base) if field.name not in seen]
        seen.update(names)
        if names:
            lines += [f"   .. rubric:: {base.__doc__.splitlines()[0].rstrip('.')}", ""]
            lines += [f"   .. autoattribute:: {name}\n" for name in names]
    return lines


def skip_stock_text(app, what, name, value, skip, options):
    """Python gives a named tuple's field, and a property by `attrgetter`, a useless docstring."""
    is_stock = str(getattr(value, "__doc__", "")).startswith(("Alias for field", "attrgetter("))
    return True if is_stock else None


def is_ours(value):
    return value.__module__.startswith(("slide_env", "slide_agents"))


def keep_colon(app, what, name, value, options, lines):
    """Napoleon takes an attribute's text up to a colon for its type, so give it an empty type."""
    if what in ("attribute", "property") and lines and ": " in lines[0]:
        lines[0] = f": {lines[0]}"


def from_markdown(app, what, name, value, options, lines):
    """Docstrings mark code as Markdown does, and Sphinx reads them as reStructuredText."""
    converted, in_block = [], False
    for line in lines:
        if line.lstrip().startswith("```"):
            indent, language = line.split("```")
            in_block = not in_block
            converted += ["", f"{indent}.. code:: {language or 'text'}", ""] if in_block else [""]
        elif in_block:
            converted.append(f"   {line}")
        else:
            converted.append(re.sub(r"`+([^`]+)`+", r"\\ ``\1``\\ ", line))
    lines[:] = converted


def write_front_page(app, error):
    page = '<!doctype html><meta http-equiv="refresh" content="0; url=docs/index.html">\n'
    Path(app.outdir, "index.html").write_text(page)


def setup(app):
    app.connect("source-read", add_markup)
    app.connect("autodoc-process-docstring", keep_colon, priority=400)  # before Napoleon
    app.connect("autodoc-process-docstring", from_markdown, priority=600)  # after Napoleon
    app.connect("autodoc-skip-member", skip_stock_text)
    app.connect("build-finished", write_front_page)
