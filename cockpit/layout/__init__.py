"""From a layout file to a plan: find, parse, validate, expand."""

from pathlib import Path

from cockpit.core.plan import Plan
from cockpit.layout.document import Document
from cockpit.layout.expand import expand
from cockpit.layout.find import default_layout, find_layout
from cockpit.layout.schema import Layout


def load_plan(root: Path, layout: str | None = None, mux: str | None = None) -> Plan:
    """`layout` is a file or a ready layout's name. `mux` overrides the layout's."""
    path = find_layout(root, layout)
    document = Document.read(path) if path else Document("the default layout", default_layout())
    return expand(document.validate(Layout), document, root, mux)
