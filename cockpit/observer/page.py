"""The report as one HTML page, which runs no script and loads nothing."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from cockpit.core.records import Json
from cockpit.core.text import printable
from cockpit.observer import charts
from cockpit.observer.outline import outline
from cockpit.observer.sections import PROSE

_MOST_ROWS = 500
_BADGES = ("state", "verdict", "gate", "work")
_WORDS = (
    "task",
    "pane",
    "panes",
    "model",
    "role",
    "remark",
    "counted by",
    "began",
    "time",
)


def as_page(figures: Json, *, everything: bool = False) -> str:
    """Rows past the first few are folded away, and past 500 left out."""
    source = Path(__file__).with_suffix(".html").read_text("utf-8")
    style = Path(__file__).with_suffix(".css").read_text("utf-8")
    jinja = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    axis = charts.Axis(figures)
    lanes = list(charts.lanes(figures, axis))
    drawn = {mark.kind for _, states, turns in lanes for mark in (*states, *turns)}
    page = jinja.from_string(source).render(
        report=outline(figures),
        needs_you=bool(figures["attention"]),
        style=style,
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
        ticks=list(axis.ticks()),
        lanes=lanes,
        legend=[kind for kind in charts.LEGEND if kind in drawn],
        cost=charts.cost_chart(figures, axis),
        most_rows=None if everything else _MOST_ROWS,
        kind_of=_kind_of,
    )
    return printable(page)


def _kind_of(heading: str) -> str:
    if heading in PROSE:
        return "prose"
    return "badge" if heading in _BADGES else "word" if heading in _WORDS else "figure"
