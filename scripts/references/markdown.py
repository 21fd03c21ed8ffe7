"""What the two pages have in common."""

from collections.abc import Iterable, Sequence


def page(title: str, source: str, parts: Iterable[str]) -> str:
    notice = f"<!-- `make docs` writes this page from {source}. -->"
    return "\n\n".join([f"# {title}", notice, *filter(None, parts)]) + "\n"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) + " |"
        for row in (headings, *rows)
    ]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]]) if lines[1:] else ""
