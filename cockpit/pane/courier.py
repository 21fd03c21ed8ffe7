"""Makes each delivery once, whoever asks again and whoever goes away meanwhile."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator

from cockpit.pane.relay import Relay
from cockpit.pane.send import ENTER, PASTE_END, send_to_pane
from cockpit.pane.view import Attachment, Delivery, DeliveryState, Keystrokes, View

_REMEMBERED = 1000
_FIRST_PAUSE, _LONGEST_PAUSE = 0.0001, 0.02
_LONGEST_SETTLING = 10
_NOT_ATTACHED = "the agent did not take an image: its model may have no vision, or the file is bad"


class Courier:
    def __init__(self, relay: Relay) -> None:
        self.latest: Delivery | None = None
        self._relay = relay
        self._attempts = deque[str](maxlen=_REMEMBERED)
        self._steps: Iterator[bool] | None = None
        self._pause = _FIRST_PAUSE

    @property
    def pause(self) -> float | None:
        """When to `advance` next. A terminal has no event for "the reader has caught up"."""
        return self._pause if self._steps else None

    def may_type(self, view: View, guard: list[object] | None) -> bool:
        process = self._relay.process
        return bool(process and process.running and not self._steps and guard in (None, view.guard))

    def deliver(self, attempt: str, keystrokes: Keystrokes, guard: list[object]) -> None:
        if attempt in self._attempts:
            return
        view = self._relay.view()
        delivery = Delivery(attempt, DeliveryState.REFUSED, view.before_cursor, view.output)
        self._attempts.append(attempt)
        if self._steps:
            return
        self.latest = delivery
        if self.may_type(view, guard):
            delivery.outcome, delivery.pasted = (
                DeliveryState.WRITING,
                view.paste_mode and not keystrokes.raw,
            )
            delivery.lingers = bool(keystrokes.linger)
            self._relay.held = bytearray()
            self._steps = self._write(delivery, keystrokes, view)
            self.advance()

    def advance(self) -> None:
        if not self._steps:
            return
        if not self._relay.tty:  # the agent has exited
            self.abort()
            return
        for wrote in self._steps:
            self._pause = _FIRST_PAUSE if wrote else min(self._pause * 1.5, _LONGEST_PAUSE)
            if not wrote:
                return
        self._finish()

    def abort(self) -> None:
        if not self._steps or not self.latest:
            return
        if self.latest.outcome == DeliveryState.WRITING:
            self.latest.outcome = DeliveryState.BROKEN
            if tty := self._relay.tty:
                tty.discard_input()
                tty.write(PASTE_END if self.latest.pasted else b"")
        self._finish()

    def note_human_key(self) -> None:
        if self.latest and self.latest.touched is None:
            self.latest.touched = self._relay.output

    def _write(self, delivery: Delivery, keystrokes: Keystrokes, before: View) -> Iterator[bool]:
        relay, tty = self._relay, self._relay.tty
        assert tty
        for fields in keystrokes.attachments:  # the socket has made lists of them
            if not (yield from self._attach(Attachment(*fields))):
                delivery.outcome, delivery.trouble = DeliveryState.BROKEN, _NOT_ATTACHED
                return
        if keystrokes.attachments and _has_new_dialog(keystrokes, before, relay.view()):
            delivery.outcome = DeliveryState.BROKEN
            return
        start = relay.output
        yield from send_to_pane(tty, keystrokes.text, paste=delivery.pasted)
        written = time.monotonic()
        while True:
            view, waited = relay.view(), time.monotonic() - written
            still_for = min(waited, view.silent_for) if view.output > start else 0
            shown = view.shows(keystrokes.shows)
            if waited > _LONGEST_SETTLING or (shown and still_for >= keystrokes.settle):
                break
            yield False
        dialog = _has_new_dialog(keystrokes, before, view)
        if dialog or not shown or (delivery.pasted and not view.paste_mode):
            delivery.outcome = DeliveryState.BROKEN
            return
        delivery.outcome, delivery.entered = DeliveryState.DELIVERED, view.output
        tty.write(ENTER)
        # Keys that reach a program in one read with Enter can turn it into a line break.
        until = time.monotonic() + keystrokes.linger
        while (relay.held and not tty.drained) or time.monotonic() < until:
            if keystrokes.ends_in and _became_line_break(keystrokes, view, now := relay.view()):
                view = now
                tty.write(ENTER)
            yield False

    def _attach(self, attachment: Attachment) -> Generator[bool, None, bool]:
        tty, before = self._relay.tty, self._relay.view()
        assert tty

        def has_arrived(view: View) -> bool:
            return view.output > before.output and view.ends_in(attachment.ends_in)

        def prompt_is_back(view: View) -> bool:
            ready = view.paste_mode and not view.canonical and not has_arrived(view)
            return ready and view.before_cursor == before.before_cursor

        yield from send_to_pane(tty, attachment.text, paste=True)
        view = yield from self._until(has_arrived)
        if view and attachment.is_command:
            tty.write(ENTER)
            view = yield from self._until(prompt_is_back)
        return bool(view and not (attachment.refusal and view.shows(attachment.refusal)))

    def _until(self, ready: Callable[[View], bool]) -> Generator[bool, None, View | None]:
        deadline = time.monotonic() + _LONGEST_SETTLING
        while not ready(view := self._relay.view()):
            if time.monotonic() > deadline:
                return None
            yield False
        return view

    def _finish(self) -> None:
        self._steps = None
        self._relay.release()


def _became_line_break(keystrokes: Keystrokes, entered: View, view: View) -> bool:
    settled = view.silent_for >= keystrokes.settle
    return settled and view.line_breaks > entered.line_breaks and view.ends_in(keystrokes.ends_in)


def _has_new_dialog(keystrokes: Keystrokes, before: View, view: View) -> bool:
    old = keystrokes.text + before.text
    return any(text in view.text and text not in old for text in keystrokes.dialogs)
