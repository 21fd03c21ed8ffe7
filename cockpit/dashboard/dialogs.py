"""What opens over the dashboard: a question, a task or an answer to write, and a text to read."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.events import Key
from textual.geometry import Size
from textual.message import Message
from textual.screen import ModalScreen
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.suggester import SuggestFromList
from textual.widgets import Input, Static, TextArea

from cockpit.core.text import printable
from cockpit.dashboard.preview import heading, wrapped
from cockpit.dashboard.table import Cell, in_turn, strip


def hints(keys: Iterable[tuple[str, str]]) -> Text:
    return Text("  ").join(Text.assemble((key, "bold"), (f" {does}", "dim")) for key, does in keys)


class Question(ModalScreen[bool]):
    """Only `y` agrees: Enter is too easily pressed."""

    BINDINGS = [in_turn("y", "dismiss(True)"), in_turn("n,escape,q", "dismiss(False)")]

    def __init__(self, question: str, detail: str) -> None:
        super().__init__()
        self._text = Text.assemble((printable(question), "bold"), f"\n{printable(detail)}\n\n")

    def compose(self) -> ComposeResult:
        yield Static(self._text + hints([("y", "yes"), ("n", "no")]), classes="dialog")


class Draft(NamedTuple):
    target: str
    text: str
    is_to_be_sent: bool = False


class _Editor(TextArea):
    """A binding for Enter would overtake the letters that were typed just before it."""

    class Entered(Message):
        """Enter was pressed, and there is some text."""

    def __init__(self, text: str) -> None:
        super().__init__(text, compact=True, highlight_cursor_line=False)

    def on_mount(self) -> None:
        self.cursor_blink = False
        self.move_cursor(self.document.end)

    def on_key(self, event: Key) -> None:
        if event.key in ("ctrl+j", "shift+enter"):
            self.insert("\n")
        elif event.key == "enter":
            event.prevent_default()
            if self.text.strip():
                self.post_message(self.Entered())


class Compose(ModalScreen[Draft]):
    BINDINGS = [("escape", "leave(False)"), in_turn("tab", "app.focus_next")]

    def __init__(self, draft: Draft, targets: Sequence[str]) -> None:
        super().__init__()
        self._target = Input(draft.target, suggester=SuggestFromList(targets), compact=True)
        self._text = _Editor(draft.text)

    def compose(self) -> ComposeResult:
        keys = [("enter", "send"), ("^j", "new line"), ("tab", "pane or pool"), ("esc", "later")]
        with Vertical(classes="dialog"):
            yield Horizontal(Static("Send to "), self._target)
            yield self._text
            yield Static(hints(keys))

    def on_mount(self) -> None:
        self._target.cursor_blink = False
        self.set_focus(self._text)

    def on_input_submitted(self) -> None:
        self.set_focus(self._text)

    @on(_Editor.Entered)
    def _send(self) -> None:
        self.action_leave(send=True)

    def action_leave(self, send: bool) -> None:
        if self.is_active:  # a second Enter may be on its way
            self.dismiss(Draft(self._target.value.strip(), self._text.text, send))


class Page(ModalScreen[bool]):
    BINDINGS = [in_turn("escape,q", "dismiss(False)")]
    HINTS = [("↑↓", "scroll"), ("esc", "back")]

    def __init__(self, title: str, lines: Sequence[Cell]) -> None:
        super().__init__()
        self._lines = _Lines(title, lines)

    def compose(self) -> ComposeResult:
        yield self._lines
        yield Static(hints(self.HINTS), classes="keys")


class Approval(Page):
    BINDINGS = [in_turn("y", "dismiss(True)")]
    HINTS = [("y", "approve"), *Page.HINTS]


class Answer(ModalScreen[str]):
    """A run's question, with room for the answer below it. Gives nothing if it is put off."""

    BINDINGS = [
        ("escape", "dismiss"),
        in_turn("pageup", "turn(-1)"),
        in_turn("pagedown", "turn(1)"),
    ]
    HINTS = [("enter", "answer"), ("^j", "new line"), ("pgup pgdn", "scroll"), ("esc", "later")]

    def __init__(self, title: str, question: Sequence[Cell], text: str) -> None:
        super().__init__()
        self._question, self.editor = _Lines(title, question), _Editor(text)

    def compose(self) -> ComposeResult:
        yield self._question
        yield self.editor
        yield Static(hints(self.HINTS), classes="keys")

    def on_mount(self) -> None:
        self.set_focus(self.editor)

    def action_turn(self, pages: int) -> None:
        self._question.scroll_relative(y=pages * self._question.size.height, animate=False)

    @on(_Editor.Entered)
    def _answer(self) -> None:
        if self.is_active:  # a second Enter may be on its way
            self.dismiss(self.editor.text)


class _Lines(ScrollView, can_focus=True):
    """Draws only what is in sight, so a diff may be of any length."""

    BINDINGS = [("j", "scroll_down"), ("k", "scroll_up"), ("space", "page_down")]

    def __init__(self, title: str, lines: Sequence[Cell]) -> None:
        super().__init__()
        self.border_title = heading(title)
        self._given, self._width = lines, 0
        self._lines: list[Cell] = []

    def on_resize(self) -> None:
        if self._width != (width := max(self.size.width - 1, 2)):
            self._width, self._lines = width, [*wrapped(self._given, width, self.app.console)]
            self.virtual_size = Size(0, len(self._lines))

    def render_line(self, y: int) -> Strip:
        number = self.scroll_offset.y + y
        return strip(Text.assemble(*self._lines[number : number + 1]), self, self.size.width)
