from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from cockpit.pane.keyboard import Keyboard

KEYS = [b"a", b"[", b"R", b"\r", b"\x03", b"\x7f", b"\x1b[A", b"\x1bOP", b"\x1b[3~", b"\x1b[97;5u"]
REPLIES = [
    b"\x1b[12;40R",
    b"\x1b[?62;22c",
    b"\x1b[>1;10;0c",
    b"\x1b[?2026;2$y",
    b"\x1b[?1u",
    b"\x1b[I",
    b"\x1b[O",
    b"\x1b[0n",
    b"\x1b[8;40;120t",
    b"\x1b[<35;10;4M",
    b"\x1b[M #!",
    b"\x1b]11;rgb:0000/0000/0000\x07",
    b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
    b"\x1bP>|tmux 3.6a\x1b\\",
    b"\x1b_Gi=31;OK\x1b\\",
]
cuts = st.lists(st.integers(0, 200))


def fed(data, places):
    keyboard = Keyboard()
    places = sorted({0, len(data), *(place % (len(data) + 1) for place in places)})
    for start, end in pairwise(places):
        keyboard.feed(data[start:end], now=0)
    return keyboard


@given(st.lists(st.sampled_from(KEYS + REPLIES)), cuts)
def test_keys_are_counted_and_replies_are_not_however_they_are_split(inputs, places):
    keyboard = fed(b"".join(inputs), places)
    assert keyboard.keys == sum(entry in KEYS for entry in inputs)
    assert keyboard.enters == inputs.count(b"\r")


@given(
    st.lists(st.binary(max_size=3) | st.sampled_from([*KEYS, *REPLIES, b"\x1b", b"\x1b["])), cuts
)
def test_any_bytes_mean_the_same_in_any_split(inputs, places):
    whole, split = fed(b"".join(inputs), []), fed(b"".join(inputs), places)
    assert (split.keys, split.enters, split.typed) == (whole.keys, whole.enters, whole.typed)


def test_a_lone_escape_is_a_key_and_does_not_swallow_what_comes_later():
    keyboard = Keyboard()
    keyboard.feed(b"\x1b", now=0)
    assert keyboard.keys == 1
    keyboard.feed(b"[I", now=5)
    assert (keyboard.keys, keyboard.typed) == (3, "[I")


def test_the_typed_line_follows_erasing():
    assert fed("one twö\x7f\x7fo".encode(), []).typed == "one to"
    assert fed(b"one two \x17x", []).typed == "one x"
    assert fed(b"one\x15", []).typed == ""
