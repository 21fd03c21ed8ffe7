"""Reads the audit's JSON files, which people may edit and merge."""

from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from cockpit.core.errors import BadInput

COVERAGE = "audit/coverage.json"

_Record = TypeVar("_Record")


class Cell(BaseModel):
    """Of the coverage grid."""

    surface: str
    area: str
    state: Literal["covered", "skipped"]
    by: str
    note: str


def load_record(root: Path, name: str, kind: type[_Record]) -> _Record:
    """An empty one if there is no such file."""
    try:
        return TypeAdapter(kind).validate_json((root / name).read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return kind()
    except (OSError, ValidationError, UnicodeDecodeError) as error:
        raise BadInput(f"{name} cannot be read. Correct it, or restore it.\n{error}") from None


def load_coverage(root: Path) -> list[Cell]:
    return load_record(root, COVERAGE, list[Cell])
