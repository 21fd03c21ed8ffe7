"""A report as sections of plain text, which each format lays out in its own way."""

from dataclasses import dataclass, field

PROSE = ("why", "what", "text")
"""The columns that hold what agents and users wrote."""
FEW = 8


@dataclass
class Table:
    headings: list[str]
    rows: list[list[str]]
    most: int = FEW
    """How many rows are enough for a first look."""

    def __post_init__(self) -> None:
        filled = [n for n in range(len(self.headings)) if any(row[n] for row in self.rows)]
        if len(filled) < len(self.headings):
            self.headings = [self.headings[n] for n in filled]
            self.rows = [[row[n] for n in filled] for row in self.rows]

    def cut(self, everything: bool) -> tuple[list[list[str]], str | None]:
        """The rows to show, and what to say of the rest."""
        if everything or (rest := len(self.rows) - self.most) <= 0:
            return self.rows, None
        return self.rows[: self.most], f"And {rest:,} more: cockpit report --all"


@dataclass
class Section:
    key: str
    title: str
    lines: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    quote: str | None = None
    """A model's own words."""

    def __post_init__(self) -> None:
        self.tables = [table for table in self.tables if table.rows]


@dataclass(frozen=True)
class Outline:
    title: str
    subtitle: str
    totals: list[tuple[str, str, str]]
    """Each a label, a figure and a remark."""
    sections: list[Section]
