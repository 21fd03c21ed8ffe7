"""Works on branches while killing things at random, then checks what reached the user's branch.

python -m scripts.soak_branches [--files 900] [--panes 3] [--seed 1]
"""

import random
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from cockpit.client import Client
from cockpit.core.errors import NotRunning
from cockpit.core.records import Task
from cockpit.core.states import TaskState, Verdict
from scripts.soak import POOL, kill_something, main, revive
from tests.harness import Project
from tests.harness.waiting import PATIENCE


def ended(client: Client, text: str, continues: str | None = None) -> Task:
    task = None
    while True:
        with suppress(NotRunning):  # a dead pane is about to be restarted
            task = task or client.send(POOL, text, continues=continues)
            return client.wait(task.id, PATIENCE)


def work(project: Project, name: str, dice: random.Random) -> Iterator[str]:
    """Up to two tasks add a line each to one file, which is then merged or discarded."""
    with Client(project.root) as client:
        lines = dice.choice([0, 1, 1, 2])
        tasks = [ended(client, f"echo x >>{name}" if lines else "true")]
        if lines == 2 and tasks[0].state is TaskState.DONE:
            tasks.append(ended(client, f"echo x >>{name}", tasks[0].id))
        last, wanted = tasks[-1], "x\n" * lines
        is_whole = last.state is TaskState.DONE
        if not (is_whole or last.state is TaskState.INTERRUPTED):
            yield f"{last.id} is {last.state}: {last.error}"
        if is_whole and lines:
            diff = client.diff(last.id)
            if (diff.count("diff --git"), diff.count("\n+x")) != (1, lines) or name not in diff:
                yield f"{last.id} has the wrong changes: {diff!r:.300}"
            if last.verdict != Verdict.COMPLETE:
                yield f"{last.id} is {last.verdict}: {last.note}"
        if is_whole and lines and dice.random() < 0.8:
            client.merge(last.id)
        else:
            wanted = ""
            for task in [task for task in tasks if task.commit][-1:]:
                client.discard(task.id)
    if (found := file.read_text() if (file := project.root / name).exists() else "") != wanted:
        yield f"{name} has {found!r}, and not {wanted!r}"


def soak(files: int, panes: int, seed: int) -> list[str]:
    dice, kills = random.Random(seed), Counter[str]()
    with Project() as project:
        pane = {"name": POOL, "count": panes, "agent": "exec", "command": "sh", "worktree": True}
        project.layout(pane, check="test -e notes.txt")
        project.git("add", ".")
        project.git("commit", "-m", "Add the layout")
        project.up()
        with ThreadPoolExecutor(panes) as users:
            jobs = [
                users.submit(list, work(project, f"{n}.txt", random.Random(f"{seed}-{n}")))
                for n in range(files)
            ]
            while wait(jobs, dice.uniform(0.1, 0.8)).not_done:
                kills[kill_something(project, dice)] += 1
                revive(project.client)
        found = [fault for job in jobs for fault in _faults_of(job)]
        states = Counter(str(task.state) for task in project.client.tasks())
        project.run("down", "--force")
        branches = project.git("branch", "--format=%(refname:short)").split()
        found += [f"{name} is left" for name in branches if name != "main"]
        found += project.git("status", "--short").splitlines()
    print(f"{states.total()} tasks: {dict(states)}\nkilled: {dict(kills)}")
    return found


def _faults_of(job: Future[list[str]]) -> list[str]:
    return [repr(error)] if (error := job.exception()) else job.result()


if __name__ == "__main__":
    main(soak, __doc__, files=900, panes=3, seed=1)
