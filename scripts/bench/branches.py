"""A task in a worktree and its merge, beside the git commands that do the same."""

from itertools import count

from scripts.bench.timing import command, medians, row
from tests.harness import Project

BARE = """
    set -e; name=$0
    git -C ../bare checkout -q -b $name main; echo $name >../bare/$name
    git -C ../bare add -A; git -C ../bare commit -qm $name; git -C ../bare checkout -q --detach
    git -C ../scratch checkout -q --detach main; git -C ../scratch merge -q $name
    git merge -q --ff-only $name; git branch -qd $name
"""


def branches(rounds: int) -> None:
    for files in (10, 5000):
        with Project() as project:
            _measure(project, files, rounds)


def _measure(project: Project, files: int, rounds: int) -> None:
    for number in range(files):
        project.write(f"src/{number % 50}/{number}.txt", f"{number}\n")
    script = {"agent": "exec", "command": "sh"}
    project.layout({"name": "worker", "worktree": True, **script}, {"name": "plain", **script})
    project.git("add", ".")
    project.git("commit", "-m", "Fill it")
    for name in ("bare", "scratch"):
        project.git("worktree", "add", "-q", "--detach", f"../{name}")
    project.up()
    names = (f"file{number}" for number in count())

    def cockpit() -> None:
        name = next(names)
        project.client.merge(project.ask("worker", f"echo {name} >{name}").id)

    def bare() -> None:
        project.ask("plain", "true")
        command(project, "sh", "-c", BARE, next(names))()

    times = medians(rounds, cockpit=cockpit, bare=bare)
    work = f"A task's branch, commit and merge, {files} files"
    row(work, times["cockpit"], times["bare"], "a plain task + bare git")
