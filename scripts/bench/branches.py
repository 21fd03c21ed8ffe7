"""What is done with a task's branch, beside the git commands that do the same.

Those run in a repository of their own, so that neither side has to catch up with the other.
"""

from collections.abc import Callable
from itertools import count

from scripts.bench.timing import WARM_UP, command, medians, row
from tests.harness import Project

TASK = "echo {0} >{0}; echo {0} >>notes.txt"
COMMIT = f"""
    cd ../worker; git switch -q -c {{0}} main; {TASK}
    git add -A; git commit -qm {{0}}; git switch -q --detach; cd ../project
"""
MERGE = "git merge -q --ff-only {0}; git branch -qd {0}"
MEANWHILE = "echo {0} >theirs; git add theirs; git commit -qm theirs"
RESET = "cd ../worker; git switch -q -C spare main; git status -s; git switch -q --detach"
CHECKED_MERGE = """
    cd ../scratch; git switch -q --detach main; git merge -q --no-edit {0}; sh -c true
    merged=$(git rev-parse HEAD); cd ../project; git merge -q --ff-only $merged
    git -C ../worker switch -q --detach main; git branch -qd {0}
"""


def branches(rounds: int) -> None:
    _measure(10, rounds)


def large_branches(rounds: int) -> None:
    _measure(5000, rounds)


def fill(project: Project, files: int) -> None:
    for number in range(files):
        project.write(f"src/{number // 100}/{number}.txt", f"{number % 1000}\n")
    project.git("add", ".")
    project.git("commit", "-qm", "Fill it")


def _measure(files: int, rounds: int) -> None:
    with Project() as project, Project() as bare:
        script = {"agent": "exec", "command": "sh"}
        project.layout(
            {"name": "worker", "worktree": True, **script},
            {"name": "plain", **script},
        )
        fill(project, files)
        fill(bare, files)
        for name in ("worker", "scratch"):
            bare.git("worktree", "add", "-q", "--detach", f"../{name}")
        project.up()
        pair = _Pair(project, bare, f"{files:,} files", rounds)
        pair.merges()
        pair.other_commands()


class _Pair:
    def __init__(self, project: Project, bare: Project, size: str, rounds: int) -> None:
        self._project, self._bare, self._size, self._rounds = project, bare, size, rounds
        self._client = project.client
        self._names = (f"file{number}" for number in count())

    def merges(self) -> None:
        def checked() -> None:
            task = self._task(check="true")
            self._sh(MEANWHILE, self._project)
            self._client.merge(task)

        def by_hand(*steps: str) -> Callable[[], object]:
            return lambda: (self._project.ask("plain", "true"), self._sh("\n".join(steps)))

        works = {
            "A task's branch, commit and merge": (
                lambda: self._client.merge(self._task()),
                by_hand(COMMIT, MERGE),
            ),
            "The same with a check, and a commit of the user's between": (
                checked,
                by_hand(COMMIT, "sh -c true", MEANWHILE, CHECKED_MERGE),
            ),
        }
        for work, (cockpit, bare) in works.items():
            self._compare(work, cockpit, bare, "a plain task + bare git", at_most=1.5)

    def other_commands(self) -> None:
        client, tasks = self._client, []
        names = [f"kept{number}" for number in range(WARM_UP + self._rounds)]
        for name in names:
            tasks.append(self._task())
            self._sh(COMMIT.format(name))
        first, name = tasks[0], names[0]
        self._compare("`diff`", lambda: client.diff(first), self._git("diff", f"main...{name}"))
        self._compare(
            "`path`, the first time",
            _each(client.path, tasks),
            _each(lambda n: self._git("worktree", "add", "--detach", f"../{n}", n)(), names),
        )
        self._compare(
            "`discard`, with that folder",
            _each(client.discard, tasks),
            _each(lambda n: self._sh(f"git worktree remove ../{n}; git branch -qD {n}"), names),
        )
        self._compare(
            "A task that changes nothing, with its worktree's reset",
            lambda: self._project.ask("worker", "true"),
            lambda: (self._project.ask("plain", "true"), self._sh(RESET)),
            "a plain task + bare git",
        )

    def _task(self, **terms: str) -> str:
        task = self._client.send("worker", TASK.format(next(self._names)), **terms)
        assert self._client.wait(task.id).state == "done"
        return task.id

    def _sh(self, script: str, project: Project | None = None) -> None:
        command(project or self._bare, "sh", "-ec", script.format(next(self._names)))()

    def _git(self, *arguments: str) -> Callable[[], object]:
        return command(self._bare, "git", *arguments)

    def _compare(
        self,
        work: str,
        cockpit: Callable[[], object],
        bare: Callable[[], object],
        bare_is: str = "bare git",
        at_most: float | None = None,
    ) -> None:
        """`at_most` is a ratio."""
        times = medians(self._rounds, cockpit=cockpit, bare=bare)
        limit = at_most and at_most * times["bare"]
        row(f"{work}, {self._size}", times["cockpit"], times["bare"], bare_is, at_most=limit)


def _each(work: Callable[[str], object], names: list[str]) -> Callable[[], object]:
    """With the next name at each call."""
    left = iter(names)
    return lambda: work(next(left))
