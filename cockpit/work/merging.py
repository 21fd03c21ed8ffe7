"""The only way from a pane's branch to the user's, and the other things to do with a branch."""

import re
from collections.abc import Callable
from pathlib import Path

from cockpit.core.errors import BadInput, CockpitError, Refused
from cockpit.core.paths import LAYOUT_FILE
from cockpit.core.plan import PanePlan
from cockpit.core.records import Branch, Json
from cockpit.core.states import TaskState
from cockpit.core.text import headline, listing, quoted
from cockpit.gate.rights import Caller
from cockpit.ledger import Ledger
from cockpit.work.branches import Branches
from cockpit.work.names import is_own
from cockpit.work.threads import in_thread
from cockpit.work.upkeep import Upkeep
from cockpit.work.workshop import Workshop
from cockpit.worktrees import Conflict, Worktree

_MARKER = re.compile(r"^\+(<{7}|>{7}) ", re.MULTILINE)


class NotMerged(CockpitError):
    """For a cause that the work's author can put right."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(f"Nothing was merged, and the branch is kept: {cause}\n{advice}")
        self.cause = cause


class Merger:
    def __init__(self, ledger: Ledger, workshop: Workshop, branches: Branches) -> None:
        self._ledger, self._workshop, self.branches = ledger, workshop, branches
        self._repository = workshop.repository
        self.upkeep = Upkeep(ledger, workshop, branches)

    async def merge(
        self, names: list[str], caller: Caller, tell: Callable[[str], None], *, check: bool
    ) -> Json:
        """All of them or none."""
        if self._workshop.plan.merge == "human":
            caller.must_be_human("merging, in this layout,")
        if not check:
            caller.must_be_human("merging without the check")
        if self.branches.landing.locked():
            tell("Waiting for another merge.")
        async with self.branches.landing:
            found = [await self.branches.to_land(name, caller) for name in names]
            if not (known := {work.name: work for work in found if work}):
                return {"merged": [], "into": None, "commit": None, "checks": [], "notes": []}
            works = [self.branches.at_tip(work) for work in known.values()]
            onto = self._destination(works)
            for work in works:
                await self._check_rights(work, onto, caller)
            checks = self._checks(works) if check else {}
            try:
                commit = await self._merge(works, onto, checks, tell)
            except CockpitError as error:
                self._ledger.record(
                    "branch.refused", works[0].pane, None, self._ledger.gist(str(error))
                )
                raise
            notes = self._left_out(works)
            for work in works:
                notes += await self.branches.land(known[work.name], work.head, "merged", caller)
        await self.branches.follow(caller)
        outcome = {"merged": list(known), "into": onto, "commit": commit}
        return {**outcome, "checks": list(checks), "notes": notes}

    async def check_whole(self, branch: str, panes: list[str]) -> tuple[list[str], str | None]:
        """The checks of those panes, and how the first of them fails at the branch's tip."""
        checks = self._checks([Branch(branch, pane, None, "") for pane in panes])
        if checks and (tip := self._repository.tip(branch)):
            async with self._workshop.scratch(".merge", tip) as tree:
                for command, pane in checks.items():
                    if not (outcome := await self._workshop.check(command, pane, tree)).passed:
                        return list(checks), quoted(
                            f"`{command}` {outcome.summary}", outcome.output
                        )
        return list(checks), None

    def _left_out(self, works: list[Branch]) -> list[str]:
        panes = {work.pane for work in works} - {w.pane for w in works if is_own(w.name, w.pane)}
        return [
            f"Edits made in {work.pane}'s worktree outside its tasks are on {work.name}, "
            f"and not merged: cockpit diff {work.pane}"
            for work in self._ledger.branches().values()
            if work.pane in panes and is_own(work.name, work.pane)
        ]

    def _destination(self, works: list[Branch]) -> str:
        current = self._repository.head().branch
        ontos = {work.onto or current for work in works}
        if len(ontos) > 1:
            raise BadInput("These started from different branches. Merge them one at a time.")
        if not (onto := ontos.pop()):
            raise CockpitError(
                "HEAD is detached, so there is no branch to merge into. Switch to one."
            )
        return onto

    async def _check_rights(self, work: Branch, onto: str, caller: Caller) -> None:
        if not caller.pane:
            return
        *_, last = None, *self._ledger.tasks_on(work.name)
        if last and work.pane != caller.name and last.state is not TaskState.DONE:
            caller.must_be_human(f"merging task {last.id}, which is {last.state},")
        root, top = self._workshop.paths.root, self._repository.top
        ruling = {*map(Path, self._workshop.plan.rule_files), root / LAYOUT_FILE}
        for name in await in_thread(self._repository.files, onto, work.head):
            path = top / name
            is_protocol = path.parent == root / "protocols" and path.suffix in (".md", ".yaml")
            if is_protocol or path in ruling:
                raise Refused(
                    f"Refused: {work.name} changes {name}, which holds the team's rules. "
                    "Only the human merges that. Ask them for it in your answer."
                )

    def _checks(self, works: list[Branch]) -> dict[str, PanePlan]:
        """Each command that the result must pass, and the pane in whose manner it runs."""
        checks: dict[str, PanePlan] = {}
        for work in works:
            pane = self.branches.pane_of(work)
            given = [self._ledger.exact(task).check for task in self._ledger.tasks_on(work.name)]
            for command in (self._workshop.plan.recipe.check, pane.recipe.check, *given):
                if command:
                    checks.setdefault(command, pane)
        return checks

    async def _merge(
        self,
        works: list[Branch],
        onto: str,
        checks: dict[str, PanePlan],
        tell: Callable[[str], None],
    ) -> str:
        while True:
            await in_thread(self._repository.check_ready, onto)
            if not (old := self._repository.tip(onto)):
                raise CockpitError(
                    f"The branch {onto}, which this work started from, is gone. "
                    f"Bring it back, or merge by hand: git merge {works[0].name}"
                )
            for work in works:
                await self._refuse_markers(work, onto)
            new, rest = old, works
            if await in_thread(self._repository.merges_as_it_is, works[0].head, old):
                new, rest = works[0].head, works[1:]
            if rest or checks:
                async with self._workshop.scratch(".merge", new) as tree:
                    for work in rest:
                        await self._join(tree, work, onto)
                    new = tree.head().commit
                    for command, pane in checks.items():
                        tell(f"Checking the result: {command}")
                        await self._check(tree, command, pane, old, onto)
            if await in_thread(self._repository.advance, onto, old, new):
                return new
            tell(f"{onto} has moved meanwhile, so the merge is done again.")

    async def _refuse_markers(self, work: Branch, onto: str) -> None:
        had_conflicts = any(task.conflicts for task in self._ledger.tasks_on(work.name))
        if had_conflicts and _MARKER.search(
            await in_thread(self._repository.diff, onto, work.head)
        ):
            cause = f"{work.name} still has the markers of a conflict."
            raise NotMerged(cause, self._way_out(work))

    async def _join(self, tree: Worktree, work: Branch, onto: str) -> None:
        tasks = self._ledger.tasks_on(work.name)
        subject = f": {headline(tasks[0].subject, 50)}" if tasks else ""
        try:
            await in_thread(tree.merge, work.head, f"Merge {work.name}{subject}")
        except Conflict as conflict:
            cause = f"{work.name} has a conflict with {onto} in {listing(conflict.files)}."
            raise NotMerged(cause, self._way_out(work)) from None

    def _way_out(self, work: Branch) -> str:
        """Of a conflict."""
        if is_own(work.name, work.pane) or not (tasks := self._ledger.tasks_on(work.name)):
            return f"To resolve it by hand: git merge {work.name}"
        follow_up = f'cockpit send {work.pane} --continue {tasks[-1].id} "Resolve the conflict"'
        return f"Have its author resolve it: {follow_up}"

    async def _check(
        self, tree: Worktree, command: str, pane: PanePlan, old: str, onto: str
    ) -> None:
        if (outcome := await self._workshop.check(command, pane, tree)).passed:
            return
        advice = "Send a follow-up that fixes it: cockpit send PANE --continue ID TEXT"
        if await self.branches.baselines.failed_in_copy(old, command, pane):
            advice = (
                f"It fails on {onto} as it is, too. Merge all that it needs in one go "
                "(cockpit merge ID ID), or merge with --no-check."
            )
        raise NotMerged(quoted(f"`{command}` {outcome.summary}", outcome.output), advice)
