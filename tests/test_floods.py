"""However much a program prints, its host's memory has a limit."""

from hypothesis import given
from hypothesis import strategies as st

from cockpit.pane.recording import Recording
from tests.harness.shown import PROMPT, hosted, read_until

FLOOD_BYTES = 8 << 20


@given(st.lists(st.binary(max_size=40)), st.integers(0, 20), st.integers(0, 20))
def test_a_recording_has_the_latest_output_or_says_that_it_is_gone(pieces, back, length):
    recording, whole = Recording(5, size=16), b"older" + b"".join(pieces)
    for piece in pieces:
        recording.add(piece)
    start = max(len(whole) - back, 0)
    kept = start >= max(5, len(whole) - 16)
    assert recording.between(start, start + length) == (whole[start:][:length] if kept else None)


def test_a_stuck_terminal_holds_the_program_back_and_then_gets_everything(project):
    flood = f"head -c {FLOOD_BYTES} /dev/zero | tr '\\0' x"
    with hosted(project, f"printf '{PROMPT}'; read -r _; {flood}; echo over; read -r _") as tty:
        tty.write(b"\r")
        project.wait_for_screen("sh", "xxx")
        assert not any("over" in project.client.peek("sh") for _ in range(200))
        assert read_until(tty, "over") > FLOOD_BYTES
