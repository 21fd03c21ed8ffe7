"""Decides what becomes of a task after each of its turns. It needs only the ledger and the plan."""

from dataclasses import dataclass, replace

from cockpit.agents import adapter_of
from cockpit.core.claim import Claim, read_claim
from cockpit.core.plan import PanePlan, Plan
from cockpit.core.records import COCKPIT, Task, Turn
from cockpit.core.states import CheckResult, TaskState, TurnKind, Verdict
from cockpit.core.text import span
from cockpit.dispatch import prompts
from cockpit.dispatch.results import Results
from cockpit.ledger import Ledger

REPAIRS = 2
_GATE_TURNS = 2


@dataclass(frozen=True)
class Examined:
    """What cockpit found when it looked at a turn's work."""

    violation: str | None = None
    """Of the gate, in the words that the agent is to be told."""
    failure: str | None = None
    """Of the check, likewise."""
    unchecked: bool = False
    """Whether a check was due, and a cancellation cut it short."""


class Judge:
    def __init__(self, ledger: Ledger, plan: Plan) -> None:
        self._ledger = ledger
        self._panes = {pane.name: pane for pane in plan.panes}
        self._results = Results(ledger, self._panes)

    def decide(self, turn: Turn, found: Examined) -> None:
        with self._ledger.transaction():
            self._ledger.settle(turn)
            if not (task := self._ledger.task(turn.task)).state.final:
                self._decide(task, turn, self._panes[turn.pane or ""], found)

    def give_up(self, turn: Turn, error: str) -> None:
        with self._ledger.transaction():
            self._ledger.settle(turn)
            if not (task := self._ledger.task(turn.task)).state.final:
                self.finish(task, TaskState.FAILED, error=error, answer=turn.answer)

    def cancel(self, task: Task) -> None:
        """With its children. One that an agent has in hand ends once that agent has stopped."""
        with self._ledger.transaction():
            if not ((turn := self._ledger.open_turn(task.id)) and turn.started):
                self.finish(task, TaskState.CANCELLED)
            elif not self._ledger.stopping(task.id):
                self._ledger.ask_to_stop(task, TaskState.CANCELLED)

    def collect(self, task: Task, pane: str) -> None:
        """That pane has seen the task as it is."""
        if task.state.final and task.sender == pane and pane in self._panes:
            with self._ledger.transaction(durable=False):
                self._ledger.amend(task.id, collected=1)

    def finish(self, task: Task, state: TaskState, **fields: str | None) -> None:
        ledger = self._ledger
        with ledger.transaction():
            if task.branch and not task.commit and task.branch not in ledger.branches():
                fields["branch"] = None
            ledger.move(task, state, **fields)
            for child in ledger.children(task.id) if task.started else ():
                if state is TaskState.CANCELLED:
                    ledger.amend(child.id, collected=1)
                    if not child.state.final:
                        self.cancel(child)
                elif child.state.final:
                    self._results.report(child)
            self._results.report(task)

    def worded(self, turn: Turn, pane: PanePlan, conversation: str | None) -> Turn | None:
        """With its text, just before delivery. None if there is nothing left to say.

        `conversation` is the task that the pane's agent has just been through.
        """
        ledger = self._ledger
        if (task := ledger.task(turn.task)).state.final:  # it was cancelled just now
            return None
        if turn.kind is TurnKind.RESULTS or (task.sender == COCKPIT and not task.started):
            return self._with_results(turn, task, pane)
        more = [prompts.conflicts(task.conflicts)] if task.conflicts else []
        if task.continues and task.continues != conversation:
            more.append(prompts.history(ledger.exact(ledger.task(task.continues))))
        if turn.kind is not TurnKind.TASK or not more:
            return turn
        ledger.reword(turn, text := self._after_its_text(task, [pane], "\n\n".join(more)))
        return replace(turn, text=text)

    def _decide(self, task: Task, turn: Turn, pane: PanePlan, found: Examined) -> None:
        stopping = self._ledger.stopping(task.id)
        claim = read_claim(turn.answer)
        tells = found.violation and self.can_be_told(task, pane)
        goes_on = (
            turn.again
            or tells
            or found.failure
            or found.unchecked
            or self._results.are_awaited_by(task)
        )
        if stopping and (goes_on or turn.state is stopping):
            late = f"it ran past the pane's timeout of {span(pane.timeout or 0)}"
            self.finish(task, stopping, error=late if stopping is TaskState.FAILED else None)
        elif turn.again:
            self._put_again(task, turn)
        elif turn.state is not TaskState.DONE:
            self.finish(task, turn.state, error=turn.error)
        elif tells:
            self._ledger.add_turn(
                task, TurnKind.GATE, pane.name, prompts.said_to([pane], found.violation or "")
            )
        elif found.failure and turn.attempt:
            self._repair(task, turn, pane, found.failure)
        elif self._results.are_awaited_by(task):
            self._results.bring_to(task)
        elif claim.verdict is Verdict.BLOCKED:
            cause = f"{pane.name} said that it is blocked: {claim.open_points or 'no reason given'}"
            self._escalate(task, turn, pane, cause, Verdict.BLOCKED)
        else:
            self._accept(task, turn.answer, pane)

    def can_be_told(self, task: Task, pane: PanePlan) -> bool:
        told = sum(turn.kind is TurnKind.GATE for turn in self._ledger.turns(task.id))
        return adapter_of(pane).converses and told < _GATE_TURNS

    def _put_again(self, task: Task, turn: Turn) -> None:
        if turn.kind is TurnKind.TASK:
            self._ledger.move(task, TaskState.QUEUED, error=turn.error)
            self._ledger.unbind(task.id)
        self._ledger.add_turn(task, turn.kind, turn.target, turn.text)

    def _repair(self, task: Task, turn: Turn, pane: PanePlan, failure: str) -> None:
        answered = [t for t in self._ledger.turns(task.id) if t.pane == pane.name and not t.again]
        if sum(t.kind is TurnKind.REPAIR for t in answered) == REPAIRS:
            self._escalate(task, turn, pane, f"after {REPAIRS} repairs {failure}", None)
            return
        self._ledger.amend(task.id, repairs=task.repairs + 1)
        self._ledger.record("task.repair", pane.name, task.id, self._ledger.gist(failure))
        text = self._after_its_text(task, [pane], prompts.repair(failure, task.repairs + 1))
        self._ledger.add_turn(task, TurnKind.REPAIR, pane.name, text)

    def _escalate(
        self, task: Task, turn: Turn, pane: PanePlan, cause: str, verdict: Verdict | None
    ) -> None:
        above = [p for p in self._panes.values() if p.answers_to(pane.escalate_to)]
        waiting = self._senders(task)
        if above and (stuck := [each.name for each in above if each.name in waiting]):
            cause += f"\nIt was not escalated: {stuck[0]} itself waits for this task."
        elif above and turn.attempt:
            turns = self._ledger.turns(task.id)
            told = prompts.escalation(turns, cause)
            text = self._after_its_text(task, above, told)
            self._ledger.amend(task.id, escalations=task.escalations + 1)
            detail = f"to {pane.escalate_to}: {self._ledger.gist(cause)}"
            self._ledger.record("task.escalated", pane.name, task.id, detail)
            self._ledger.add_turn(task, TurnKind.ESCALATION, pane.escalate_to or "", text)
            return
        said = _said_by_agent(turn.answer)
        self.finish(task, TaskState.FAILED, error=cause, verdict=verdict, **said)

    def _senders(self, task: Task) -> set[str]:
        parent = task.parent and self._ledger.task(task.parent)
        return {task.sender, *(self._senders(parent) if parent else ())}

    def _accept(self, task: Task, answer: str | None, pane: PanePlan) -> None:
        verdict, note = _verdict(task, pane, read_claim(answer))
        if pane.worktree and self._ledger.violations(task.id):
            verdict = (
                Verdict.PARTIAL
                if verdict is Verdict.COMPLETE and not pane.role.delegates
                else verdict
            )
            note += "; the gate set some changes aside"
        self.finish(task, TaskState.DONE, verdict=verdict, note=note, **_said_by_agent(answer))

    def _with_results(self, turn: Turn, task: Task, pane: PanePlan) -> Turn | None:
        ledger = self._ledger
        with ledger.transaction():
            if ended := self._results.due_to(task):
                still_open = [t for t in ledger.uncollected(pane.name) if not t.state.final]
                news = prompts.said_to(
                    [pane], prompts.results([*map(ledger.exact, ended)], still_open)
                )
                turn = replace(turn, text="\n\n".join(filter(None, [turn.text, news])))
                ledger.reword(turn, turn.text or "")
                for child in ended:
                    ledger.amend(child.id, collected=1)
            if turn.text:
                return turn
            ledger.withdraw(turn)
            if not task.started:
                self.finish(task, TaskState.CANCELLED)
            elif not self._results.are_awaited_by(task):
                self._accept(task, ledger.last_answer(task.id), pane)
        return None

    def _after_its_text(self, task: Task, panes: list[PanePlan], more: str) -> str:
        """The task goes along, since an agent may have lost it from its conversation."""
        return f"{self._ledger.exact(task).text}\n\n{prompts.said_to(panes, more)}"


def _said_by_agent(answer: str | None) -> dict[str, str | None]:
    claim = read_claim(answer)
    said = {"evidence": claim.evidence, "open_points": claim.open_points, "found": claim.found}
    return {"answer": answer, "lesson": claim.lesson, **said}


def _verdict(task: Task, pane: PanePlan, claim: Claim) -> tuple[Verdict, str]:
    """An agent's claim can lower the verdict of work that changed files, and never raise it."""
    partial = claim.verdict is Verdict.PARTIAL
    match task.check_result:
        case CheckResult.PASSED:
            return Verdict.PARTIAL if partial else Verdict.COMPLETE, "the check passed"
        case CheckResult.FAILED:
            return Verdict.UNVERIFIED, "the check failed"
        case CheckResult.FAILED_BEFORE:
            return Verdict.UNVERIFIED, "the check already failed before the task"
    if not task.commit and (task.base or not adapter_of(pane).edits):
        return claim.verdict or Verdict.UNVERIFIED, "it changed no files"
    return Verdict.UNVERIFIED, "no check ran"
