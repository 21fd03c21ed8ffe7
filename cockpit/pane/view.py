"""Everything that a host can see of its pane, at one instant."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple, Self

from cockpit.core.wire import Json

PROTOCOL = 1
"""Hosts outlive upgrades, so each says which version of the socket's language it speaks."""

_FRAME = re.compile("[│┃]")


class DeliveryState(StrEnum):
    WRITING = "writing"
    DELIVERED = "delivered"
    REFUSED = "refused"
    """The pane had changed, and not one byte was written."""
    BROKEN = "broken"
    """Some text was written, but no Enter."""


class Attachment(NamedTuple):
    """A paste of its own ahead of the text, which follows only once the agent has taken it."""

    text: str
    ends_in: str
    """A pattern for the end of the input box once it has arrived."""
    is_command: bool = False
    """Then it gets an Enter, and has been taken when the prompt is back."""
    refusal: str = ""
    """What the screen has if the agent will not take it."""


def pasted_images(paths: Sequence[str], mark: str) -> list[Attachment]:
    """For an agent that turns the pasted path of an image into what the pattern `mark` matches."""
    return [Attachment(path, f"({mark}){{{count}}}") for count, path in enumerate(paths, start=1)]


@dataclass(frozen=True)
class Program:
    """What a host starts."""

    argv: list[str]
    env: dict[str, str]
    cwd: str
    inherit: Sequence[str] = ()
    """Variables that it gets from the host's own environment."""
    record: bool = False
    """Whether its output is kept, for transcripts."""
    narrowest: int = 0
    """It is told that it has at least so many columns."""


@dataclass(frozen=True)
class Keystrokes:
    """What a host types before it presses Enter."""

    text: str
    raw: bool = False
    """The text is keys, and not something to paste."""
    shows: str = ""
    """Enter waits until the screen has this, white space aside."""
    settle: float = 0
    """Enter waits until the screen has changed, and then been still for so many seconds."""
    linger: float = 0
    """After Enter, the human's keys wait for the agent's receipt, at most so many seconds."""
    ends_in: str = ""
    """While it lingers, an Enter that became a line break after this pattern is pressed again."""
    dialogs: Sequence[str] = ()
    """Enter is not pressed if one of these texts has come up meanwhile."""
    attachments: Sequence[Attachment] = ()


def squash(text: str) -> str:
    """Text without its white space, which is the same however a narrow pane has wrapped it."""
    return "".join(text.split())


@dataclass
class Delivery:
    attempt: str
    outcome: str
    prompt: str = ""
    """The cursor's line before the text was written."""
    began: int = 0
    """How much output there had been at the start."""
    entered: int = 0
    """How much at Enter."""
    touched: int | None = None
    """How much at the human's next key."""
    pasted: bool = False
    lingers: bool = False
    trouble: str = ""
    """Why it is `BROKEN`, if more is known than that the pane changed."""


@dataclass
class View:
    protocol: int
    host_pid: int
    pid: int | None = None
    """None until an agent has been started."""
    exit_code: int | None = None
    stop_signal: int | None = None
    fault: str | None = None
    """Why the screen cannot be read."""
    rows: list[str] = field(default_factory=list)
    cursor_x: int = 0
    cursor_y: int = 0
    title: str = ""
    paste_mode: bool = False
    canonical: bool = False
    output: int = 0
    """Bytes that agents have printed."""
    silent_for: float = 0
    keys: int = 0
    """Keys that the human has pressed."""
    letters: int = 0
    """Of those, the ones that were text."""
    interrupts: int = 0
    """Of those, the ones that were Ctrl-C."""
    untouched_for: float = 0
    typed: str = ""
    """What the human has typed since their last Enter, as far as keys alone tell."""
    enters: int = 0
    """How often the human has pressed Enter."""
    human_enter: int = -1
    """`output` when the agent got the last of those."""
    delivery: Delivery | None = None

    @property
    def text(self) -> str:
        return "\n".join(self.rows).rstrip()

    @property
    def cursor_row(self) -> str:
        return self.rows[self.cursor_y] if self.cursor_y < len(self.rows) else ""

    @property
    def before_cursor(self) -> str:
        if self.cursor_row.isascii():
            return self.cursor_row[: self.cursor_x].ljust(self.cursor_x)
        text, column = "", 0
        for character in self.cursor_row:
            if not unicodedata.combining(character):
                if column >= self.cursor_x:
                    break
                column += 2 if unicodedata.east_asian_width(character) in "WF" else 1
            text += character
        return text + " " * (self.cursor_x - column)

    @property
    def guard(self) -> list[object]:
        """A host types only while all of this is as the caller saw it."""
        modes = self.paste_mode, self.canonical
        return [self.pid, self.keys, self.cursor_x, self.cursor_y, self.before_cursor, *modes]

    def shows(self, text: str) -> bool:
        return squash(text) in squash(self.text)

    def ends_in(self, pattern: str) -> bool:
        """Whether that is right before the cursor, white space and an input box's frame aside."""
        rows = [*self.rows[: self.cursor_y], self.before_cursor]
        return bool(re.search(f"(?:{pattern})$", _FRAME.sub("", squash("".join(rows)))))

    @property
    def line_breaks(self) -> int:
        """The empty rows of an input box, up from the cursor's."""
        rows = [*self.rows[: self.cursor_y], self.before_cursor] if self.cursor_x else []
        return len([*takewhile(lambda row: not _FRAME.sub("", row).strip(), reversed(rows))])

    def last_lines(self, count: int) -> list[str]:
        return [row for row in self.rows if row.strip()][-count:]

    def to_json(self) -> Json:
        return vars(self) | {"delivery": self.delivery and vars(self.delivery)}

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls(**{**data, "delivery": data["delivery"] and Delivery(**data["delivery"])})
