"""The part of the client that is about flows: `Client.runs`."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from cockpit.core.errors import NotRunning
from cockpit.core.paths import Paths
from cockpit.core.records import Json, Run, StepRecord, new_run_id

if TYPE_CHECKING:
    from cockpit.ledger import LedgerReader

_NONE: Mapping[str, str] = MappingProxyType({})


class RunClient:
    def __init__(
        self,
        paths: Paths,
        call: Callable[..., Any],
        ledger: Callable[[], AbstractContextManager["LedgerReader"]],
    ) -> None:
        self._paths, self._call, self._ledger = paths, call, ledger

    def start(
        self,
        flow: str,
        goal: str,
        roles: Mapping[str, str] = _NONE,
        settings: Mapping[str, str] = _NONE,
        parallel: int | None = None,
    ) -> Run:
        """`flow` is a file or a name. Once this returns, the run goes on without the caller."""
        script, wishes = self._load(flow, settings), {"with": dict(roles), "parallel": parallel}
        name = flow.rpartition("/")[2].removesuffix(".yaml")
        run = self._call("run", id=new_run_id(), name=name, goal=goal, flow=script, wishes=wishes)
        return Run.from_json(run)

    def describe(
        self, flow: str, roles: Mapping[str, str] = _NONE, settings: Mapping[str, str] = _NONE
    ) -> Json:
        """Its steps and who would play them. With nothing running, by the project's layout."""
        script = self._load(flow, settings)
        try:
            return dict(self._call("dry_run", flow=script, wishes={"with": dict(roles)}))
        except NotRunning:
            from cockpit.flows.graph import describe
            from cockpit.layout import load_plan

            root = self._paths.root
            return describe(script, load_plan(root, mux="none"), root, roles)

    def wait(self, run_id: str, timeout: float | None = None) -> Run:
        """The run once it has ended. The client's `tell` hears of each step."""
        try:
            return Run.from_json(self._call("wait_for_run", id=run_id, timeout=timeout))
        except NotRunning:
            if (run := self.show(run_id)).state.final:
                return run
            raise

    def cancel(self, run_id: str) -> Run:
        return Run.from_json(self._call("cancel_run", id=run_id))

    def retry(self, run_id: str, roles: Mapping[str, str] = _NONE) -> Run:
        """Go on with a run that has ended badly. Its finished steps are not done again."""
        return Run.from_json(self._call("retry_run", id=run_id, roles=dict(roles)))

    def approval(self, run_id: str, step: str | None = None) -> StepRecord:
        """The step that waits for the human."""
        return StepRecord.from_json(self._call("approval", id=run_id, step=step))

    def approve(self, run_id: str, step: str | None = None, text: str | None = None) -> Run:
        """`text` replaces what the step has put up for approval."""
        return Run.from_json(self._call("approve", id=run_id, step=step, text=text))

    def show(self, run_id: str) -> Run:
        with self._ledger() as ledger:
            return ledger.run(run_id)

    def all(self, shift: int | None = None) -> list[Run]:
        """Of that shift, or else the latest of any: a run can be retried in a later one."""
        with self._ledger() as ledger:
            return ledger.runs(shift) if shift else ledger.latest_runs()

    def transcript(self, run_id: str) -> list[Json]:
        """Every prompt and answer of the run, in the order in which they were put."""
        said: list[Json] = []
        with self._ledger() as ledger:
            for step in ledger.run(run_id).steps:
                asked = {"step": step.name, "at": step.started, "text": step.text}
                if step.task:
                    text = ledger.task(step.task).text
                    said += [
                        asked
                        | {"at": turn.started, "to": turn.pane, "text": turn.text or text}
                        | {"answer": turn.answer or turn.error}
                        for turn in ledger.turns(step.task)
                    ]
                elif step.target:
                    said.append(asked | {"to": step.target, "answer": step.result or step.error})
        return sorted((each for each in said if each["at"]), key=lambda each: each["at"])

    def _load(self, flow: str, settings: Mapping[str, str]) -> Json:
        from cockpit.flows.load import load_flow

        return load_flow(self._paths.root, flow, settings).model_dump(exclude_unset=True)
