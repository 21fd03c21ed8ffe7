import select
from contextlib import closing

from hypothesis import example, given, settings
from hypothesis import strategies as st

from cockpit.pane.process import Process
from cockpit.pane.send import CHUNK_BYTES, ENTER, PASTE_END, PASTE_START, send_to_pane
from cockpit.pane.tty import Tty
from tests.harness import program

pieces = st.text(
    st.characters(exclude_categories=["Cc", "Cs"], include_characters="\n\t"), max_size=8
)
repeats = st.sampled_from([1, 2, 374, 375, 1000, 2999, 3000, 4096])
texts = st.lists(st.builds(lambda piece, times: piece * times, pieces, repeats), max_size=3)
readers = st.sampled_from([(65536, 0), (1, 0), (7, 0), (700, 0.001), (4096, 0.005)])


class NotingTty(Tty):
    largest_write = 0

    def write(self, data=b""):
        self.largest_write = max(self.largest_write, len(data.rstrip(b"\x04")))
        super().write(data)


@settings(max_examples=60)
@given(texts, readers, st.sampled_from(["canonical", "raw", "paste"]))
@example(["x" * 12_000], (65536, 0), "canonical")
@example(["x" * 2997, "\n", "é" * 3000], (7, 0), "canonical")
@example(["x" * (CHUNK_BYTES - 12)], (4096, 0.005), "paste")
def test_any_text_reaches_any_reader_whole(tmp_path, parts, reader, mode):
    text, target = "".join(parts).replace("END", "") + "END", tmp_path / "received"
    with closing(NotingTty(80, 24)) as tty:
        command = program("reader", target, mode.replace("paste", "raw"), *reader)
        process = Process(tty, command, {}, "/")
        select.select([tty.master], [], [])
        for wrote in send_to_pane(tty, text, paste=mode == "paste"):
            select.select([tty.master], [], [], 0 if wrote else 0.001)
            tty.read()
            tty.write()
        tty.write(ENTER)
        process.read_report()
    sent = PASTE_START + text.encode() + PASTE_END if mode == "paste" else text.encode()
    assert target.read_bytes() == sent + (b"\n" if mode == "canonical" else b"\r")
    assert tty.largest_write <= CHUNK_BYTES
