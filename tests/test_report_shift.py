"""The observer in a real shift: its log, its narrative, `down`, and a crash."""

import json
import stat

from cockpit.supervisor.operations import observer
from tests.harness import token, wait_for

SECRETS = ["Zq7Lm2Xw9Rt4Vb6Nc8Hd3Jf5Kp1Gs0Ya", "Tr0ub4dor3", "h0rseBattery"]
TEXT = "Use ghp_{} on postgres://app:{}@db.test and Server=db;Password={};".format(*SECRETS)


def exec_pane(name, script, **keys):
    return {"name": name, "agent": "exec", "command": ["sh", "-c", script], **keys}


def test_a_shift_leaves_a_log_and_reports_with_a_narrative_and_no_secret(project):
    asked = project.scratch / "asked"
    scribe = exec_pane("scribe", f"cat >> {asked}; echo 'All 99 went well. {TEXT}'")
    worker = exec_pane("worker", "tee said.txt", worktree=True)
    project.up(worker, scribe, observer="scribe")
    with project.start("events", "-f", "--json") as follower:
        assert json.loads(follower.stdout.readline())["kind"] == "shift.opened"
        done = project.ask("worker", TEXT)
        assert TEXT in done.answer
        check = f"echo '{TEXT}'; false"
        failed = project.wait(project.client.send("worker", "Mend it", check=check))
        log = project.paths.shift_files(1) / "shift.log"
        wait_for(lambda: log.exists() and "task.failed" in log.read_text(), "the log")

        project.kill_supervisor()
        before = project.client.report()
        assert (before["state"], before["narrative"], asked.exists()) == ("running", None, False)
        assert [t["id"] for t in project.json("tasks", "MEND", "--state=failed")["tasks"]] == [
            failed.id
        ]
        assert str(log.parent) in project.run("down").stderr
        kinds = [json.loads(line)["kind"] for line in follower.stdout]
    assert (follower.returncode, kinds.count("task.failed"), kinds[-1]) == (0, 1, "shift.closed")
    assert log.read_text().count("task.failed") == log.read_text().count("shift.closed") == 1

    after = project.json("report")
    assert after["counts"] == before["counts"] == {"done": 1, "failed": 1}
    assert after["narrative"]["text"].startswith("All 99 went well.")
    assert "Done: 1 of 2" in asked.read_text()
    assert all(line.startswith("# ") for line in asked.read_text().splitlines()[-10:])
    project.run("report", "-o", copy := project.scratch / "copy.html")
    assert copy.read_text().strip() == (log.parent / "report.html").read_text().strip()
    assert "Written by a model (scribe)" in (log.parent / "report.md").read_text()

    assert {stat.S_IMODE(file.stat().st_mode) for file in log.parent.iterdir()} == {0o600}
    own = (f for f in project.paths.state.rglob("*") if "worktrees" not in f.parts and f.is_file())
    stored = b"".join(file.read_bytes() for file in own) + project.git("log", "--all").encode()
    assert [secret for secret in SECRETS if secret.encode() in stored] == []


def test_a_narrator_that_fails_or_hangs_loses_no_report_and_a_crash_stops_the_clock(project):
    mark = token()
    scribe = exec_pane("scribe", f"if grep -q {mark}; then exec sleep 600; fi; exit 7")
    project.up(exec_pane("worker", "exec sleep 600"), scribe, observer="scribe")
    failed = project.run("report", "--narrate", code=1)
    assert "no new narrative" in failed.stderr and "Shift 1 of project" in failed.stdout

    project.wait_for_task(project.client.send("worker", mark), "running")
    project.wait_for_state("worker", "busy")
    last = list(project.client.events())[-1].at
    project.reboot()
    crashed = project.client.report()
    assert (crashed["state"], crashed["counts"]) == ("crashed", {"interrupted": 1})
    assert last <= crashed["until"] < crashed["tasks"][-1]["ended"]
    assert project.client.shifts()[0]["seconds"] == crashed["seconds"]

    project.up()
    assert project.client.report()["state"] == "running"
    project.client.send("worker", "more")
    late = f"scribe gave no narrative within {observer.HURRIED_SECONDS} s"
    assert late in project.run("down", "--force").stderr
    assert late in (project.paths.shift_files(1) / "report.md").read_text()
