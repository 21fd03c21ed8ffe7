"""Runs `setup` and `check`, in a pane's checkout or in a scratch one."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from cockpit import processes
from cockpit.agents import agent_class
from cockpit.core.errors import CockpitError
from cockpit.core.paths import Paths
from cockpit.core.plan import PanePlan, Plan
from cockpit.core.records import COCKPIT
from cockpit.core.text import quoted
from cockpit.work.names import leftovers_ref
from cockpit.work.threads import in_thread
from cockpit.worktrees import Repository, Worktree, prefix_of, top_of
from cockpit.worktrees.shell import Outcome, run_line

_SETUP_SECONDS = 1800
_JOB = "COCKPIT_JOB"


class SetupFailed(CockpitError):
    def __init__(self, command: str, outcome: Outcome) -> None:
        self.outcome = Outcome(
            False, f"could not run: `{command}` {outcome.summary}", outcome.output
        )
        super().__init__(quoted(f"setup `{command}` {outcome.summary}", outcome.output))


class Workshop:
    def __init__(
        self, paths: Paths, plan: Plan, env_of: Callable[[PanePlan | None], dict[str, str]]
    ) -> None:
        """`env_of` gives a pane's environment, or for None what all panes share."""
        self.paths, self.plan = paths, plan
        self._env_of = env_of
        self.shared_env = env_of(None)
        self.repository = Repository(paths.root, self.shared_env)
        self.has_repository = top_of(paths.root) is not None
        agents = {pane.agent for pane in plan.panes if pane.agent}
        self.caches = sorted({pattern for name in agents for pattern in agent_class(name).caches})
        self._running = asyncio.Semaphore(plan.checks_at_once)
        self._scratch: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._orphans: asyncio.Future[None] | None = None

    def worktree(self, name: str) -> Worktree:
        path = self.paths.worktrees / name
        cwds = [Path(pane.cwd) for pane in self.plan.panes if pane.name == name and pane.worktree]
        cwds.append(path / prefix_of(self.paths.root))
        return Worktree(self.repository, path, self.caches, cwds)

    def project_in(self, tree: Worktree | None) -> Path:
        """None is the user's own checkout."""
        root = self.paths.root
        return tree.path / root.relative_to(self.repository.top) if tree else root

    def environment(self, pane: PanePlan, tree: Worktree | None) -> dict[str, str]:
        env = self._env_of(pane)
        return tree.environment(env, self.project_in(tree)) if tree else env

    async def unseen(self) -> list[str]:
        """The user's uncommitted files, of which no worktree knows."""
        changed = await in_thread(self.repository.changed_files, self.caches)
        return [n for n in changed if str(self.repository.top / n) not in self.plan.rule_files]

    async def set_up(
        self, pane: PanePlan, tree: Worktree, say: Callable[[str], None] = lambda doing: None
    ) -> None:
        """Does nothing unless the command, or one of its files, is new to that worktree."""
        command = pane.recipe.setup
        files = [self.project_in(tree) / name for name in pane.recipe.setup_files]
        if command is not None and await in_thread(tree.needs_setup, command, files):
            say(f"runs setup: {command}")
            await in_thread(tree.forget_setup)
            try:
                if not (outcome := await self._run(command, pane, tree, _SETUP_SECONDS)).passed:
                    raise SetupFailed(command, outcome)
            except (SetupFailed, asyncio.CancelledError):
                await self.sweep(tree)
                raise
            await in_thread(tree.adopt_leftovers, command, files, leftovers_ref())

    async def check(self, command: str, pane: PanePlan, tree: Worktree | None) -> Outcome:
        """A worktree must be clean, and is so again afterwards, even if this is cancelled."""
        try:
            if tree:
                await self.set_up(pane, tree)
        except SetupFailed as failed:
            return failed.outcome
        async with self._running:
            try:
                return await self._run(command, pane, tree, pane.recipe.check_timeout)
            finally:
                if tree:
                    await self.sweep(tree)

    async def run(
        self, line: str, variables: dict[str, str], seconds: float, tree: Worktree | None = None
    ) -> Outcome:
        """For no pane. With no worktree, in the user's own checkout."""
        nobody = self.stand_in(COCKPIT)
        if tree:
            await self.set_up(nobody, tree)
        env = await asyncio.to_thread(self.environment, nobody, tree)
        return await self._run_in(self.project_in(tree), line, env | variables, seconds)

    def stand_in(self, name: str) -> PanePlan:
        """A pane that has nothing but the layout's own recipe."""
        return PanePlan(name, "", str(self.paths.root), "none", recipe=self.plan.recipe)

    @asynccontextmanager
    async def scratch(self, name: str, commit: str) -> AsyncIterator[Worktree]:
        tree = self.worktree(name)
        async with self._scratch[name]:
            await self._end_orphans()
            await in_thread(tree.start_over, commit, leftovers_ref())
            yield tree

    async def sweep(self, tree: Worktree) -> None:
        await in_thread(tree.sweep, leftovers_ref())

    async def rescue(self, tree: Worktree) -> str | None:
        """Save what the human has done in a scratch worktree, and say where it is."""
        if tree.path.exists() and await in_thread(tree.rescue, ref := leftovers_ref()):
            return f"What was changed in {tree.path} is not part of the task. It is kept as {ref}."
        return None

    async def snapshot(self) -> str:
        """Of the user's own checkout."""
        return await in_thread(self.repository.snapshot, self.caches)

    async def _run(
        self, command: str, pane: PanePlan, tree: Worktree | None, seconds: float
    ) -> Outcome:
        env = await asyncio.to_thread(self.environment, pane, tree)
        return await self._run_in(self.project_in(tree), command, env, seconds)

    async def _run_in(
        self, folder: Path, line: str, env: dict[str, str], seconds: float
    ) -> Outcome:
        await self._end_orphans()
        ours = {
            "PWD": str(folder),
            _JOB: self.paths.runtime.name,
            **processes.owner_mark(self.paths),
        }
        return await run_line(line, folder, env | ours, seconds)

    async def _end_orphans(self) -> None:
        """A supervisor that was killed may have left a check running."""

        def end() -> None:
            ours = self.paths.runtime.name
            processes.end(processes.find(lambda process: process.environ().get(_JOB) == ours))

        self._orphans = self._orphans or asyncio.ensure_future(asyncio.to_thread(end))
        await asyncio.shield(self._orphans)
