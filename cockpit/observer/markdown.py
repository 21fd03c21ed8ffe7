"""The report in Markdown. Nothing that an agent wrote can become markup."""

import re
from collections.abc import Iterator, Sequence

from cockpit.core.records import Json
from cockpit.core.text import fenced, printable
from cockpit.observer.outline import outline
from cockpit.observer.sections import PROSE, Table

_ACTIVE = re.compile(r"[\\`*_\[\]<>&|~#@$]|:(?=/)|(?<=www)\.")


def as_markdown(figures: Json, *, everything: bool = False) -> str:
    report = outline(figures)
    totals = (
        f"- **{label}: {_text(figure)}**{remark and f' ({_text(remark)})'}"
        for label, figure, remark in report.totals
    )
    blocks = [f"# {_text(report.title)}", report.subtitle, "\n".join(totals)]
    for section in report.sections:
        blocks += [f"## {section.title}", *map(_text, section.lines)]
        if section.quote:
            blocks.append(fenced(printable(section.quote)))
        for table in section.tables:
            blocks += _table(table, everything)
    return "\n\n".join(blocks) + "\n"


def _table(table: Table, everything: bool) -> Iterator[str]:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rows, rest = table.cut(everything)
    head = line([heading.capitalize() for heading in table.headings])
    body = (line([*map(_cell, table.headings, row)]) for row in rows)
    yield "\n".join([head, "|---" * len(table.headings) + "|", *body])
    if rest:
        yield rest


def _cell(heading: str, text: str) -> str:
    """Free text is code: GitHub makes links of addresses and #12 even where they are escaped."""
    if heading not in PROSE or not text:
        return _text(text)
    text = " · ".join(printable(text).split("\n")).replace("\\|", "\\ |").replace("|", "\\|")
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}"


def _text(text: str) -> str:
    return _ACTIVE.sub(lambda found: f"\\{found[0]}", " ".join(printable(text).split()))
