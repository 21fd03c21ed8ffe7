"""The files through which agents' hooks report."""

import json

from cockpit.core.appendlog import AppendLog


def test_half_an_emoji_cannot_hold_a_pane_up(tmp_path):
    answers = ["whole \N{GRINNING FACE}", "cut \ud83d", r"written out \ud83d"]
    (file := tmp_path / "signals").write_text("".join(f"{json.dumps({'a': a})}\n" for a in answers))
    assert [record["a"] for record in AppendLog(file).records()] == [
        answers[0],
        "cut ?",
        answers[2],
    ]
