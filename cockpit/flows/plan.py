"""A plan of stories, as a planner or the human writes it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from cockpit.core.records import Json
from cockpit.flows.schema import MAX_STEPS
from cockpit.layout.schema import ANY_CASE, Name, Section, Text, Texts

_WILDCARD = re.compile(r"[*?]")
_MANIFESTS = [
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "Pipfile", "environment.yml"),
    *("package.json", "package-lock.json", "pnpm-lock.yaml", "*.lock", "Cargo.toml", "go.mod"),
    *("go.sum", "Gemfile", "composer.json", "pom.xml", "build.gradle*", "*.csproj"),
    *("Package.swift", "mix.exs", "pubspec.yaml"),
]
_MOST_FILES = 200
_MOST_ERRORS = 20


def _inside(path: str) -> str:
    if path.startswith(("/", "~", "!")) or ".." in PurePosixPath(path).parts:
        raise ValueError(f"{path!r} must be a path inside the project, from its root")
    if "{" in path:
        raise ValueError(f"{path!r} has braces. List each path by itself")
    return str(PurePosixPath(path)) if PurePosixPath(path).parts else "**"


def _files(paths: list[str]) -> list[str]:
    if len(paths) > _MOST_FILES:
        raise ValueError(f"they are over the limit of {_MOST_FILES}. Name folders or patterns")
    return [*map(_inside, paths)]


Files = Annotated[Texts, AfterValidator(_files)]


class Story(Section):
    id: Name
    title: Text
    text: Text = ""
    needs: Texts = []
    criteria: Annotated[Texts, Field(min_length=1)]
    files: Annotated[Files, Field(min_length=1)]
    shares: Files = []
    """Files that it only adds a line to, for which it need not wait."""
    minutes: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1
    """The planner's guess, by which the longest path is started first."""
    speciality: Text | None = None
    tier: Annotated[Literal["routine", "hard"], ANY_CASE]

    @property
    def writes(self) -> list[str]:
        """A dependency manifest is its to change only if it is named in full."""
        paths = [*self.files, *self.shares]
        named = [f"/{path}" for path in paths if not _WILDCARD.search(path)]
        barred = [f"!{manifest}" for manifest in _MANIFESTS]
        manifests = [p for p in named if any(PurePosixPath(p).match(m) for m in _MANIFESTS)]
        # `[id].tsx` is a file's name far more often than it is a pattern.
        return [*("/" + path.replace("[", r"\[") for path in paths), *barred, *manifests]

    def overlaps(self, other: "Story") -> bool:
        """In doubt, yes."""
        mine, theirs = [*self.files, *self.shares], [*other.files, *other.shares]
        pairs = [(a, b) for a in self.files for b in theirs]
        return any(_may_meet(a, b) for a, b in pairs + [(a, b) for a in mine for b in other.files])


def read_plan(data: object, settled: Iterable[str] = ()) -> list[Json]:
    """Raises `ValueError` with all that is wrong. Its stories may also need the `settled` ones."""
    listed = data.get("stories") if isinstance(data, dict) else data
    if not isinstance(listed, list) or not listed:
        raise ValueError("it must be a JSON list of one or more stories")
    if len(listed) > MAX_STEPS:
        raise ValueError(f"it is over the limit of {MAX_STEPS} stories")
    try:
        stories = TypeAdapter(list[Story]).validate_python(listed)
        errors = [*_errors(stories, set(settled))]
    except ValidationError as invalid:
        errors = [
            f"story {int(error['loc'][0]) + 1}: {'.'.join(map(str, error['loc'][1:]))}: "
            + error["msg"].removeprefix("Value error, ")
            for error in invalid.errors(include_url=False)[:_MOST_ERRORS]
        ]
    if errors:
        raise ValueError("; ".join(errors[:_MOST_ERRORS]))
    return [story.model_dump() for story in stories]


def _errors(stories: list[Story], settled: set[str]) -> Iterator[str]:
    counts = Counter(story.id for story in stories)
    yield from (f"{count} stories have the id {id}" for id, count in counts.items() if count > 1)
    for story in stories:
        for need in story.needs:
            if need not in counts and need not in settled:
                yield f"{story.id} needs {need}, which is no story that it can wait for"
    try:
        TopologicalSorter({story.id: story.needs for story in stories}).prepare()
    except CycleError as error:
        yield f"these wait for each other: {' needs '.join(error.args[1][::-1])}"


def _may_meet(one: str, other: str) -> bool:
    """Whether some path could fit both, by what they have before and after their wildcards."""
    a, b = (_WILDCARD.split(path.rstrip("/")) for path in (one, other))
    if len(a) == len(b) == 1:  # either may be a folder
        return f"{a[0]}/".startswith(f"{b[0]}/") or f"{b[0]}/".startswith(f"{a[0]}/")
    starts_meet = a[0].startswith(b[0]) or b[0].startswith(a[0])
    ends = [parts[-1].rpartition("/")[2] for parts in (a, b)]
    are_files = all("." in end for end in ends)
    return starts_meet and (not are_files or ends[0].endswith(ends[1]) or ends[1].endswith(ends[0]))
