"""The record of one run's steps, by which it carries on after a crash without doing any twice."""

from collections.abc import Awaitable, Callable

from cockpit.core.errors import CockpitError, StorageError
from cockpit.core.records import Step
from cockpit.core.states import StepState
from cockpit.ledger import Ledger

EXHAUSTED = "exhausted"
"""The result of a step that has used up its tries, and did not fail by an accident."""


class StepFailed(CockpitError):
    def __init__(self, error: str, result: object = None) -> None:
        super().__init__(error)
        self.result = result
        """What it came to all the same."""


class Progress:
    def __init__(self, ledger: Ledger, run_id: str) -> None:
        self.ledger, self.run_id = ledger, run_id

    def find(self, name: str) -> Step | None:
        return self.ledger.step(self.run_id, name)

    def note(self, name: str, state: StepState | None = None, **fields: object) -> None:
        self.ledger.save_step(self.run_id, name, state, **fields)

    async def step(
        self, name: str, work: Callable[[], Awaitable[object]], **fields: object
    ) -> object:
        """The result of `work`, which is not started if the step has ended before."""
        known = self.find(name)
        if known and known.state is StepState.DONE:
            return known.result
        if known and known.state in (StepState.FAILED, StepState.REPLACED):
            raise StepFailed(known.error or "", known.result)
        if not (known and known.started):
            self.note(name, StepState.RUNNING, **fields)
        try:
            result = await work()
        except StorageError:
            raise
        except CockpitError as error:
            failed = error if isinstance(error, StepFailed) else StepFailed(str(error))
            self.note(name, StepState.FAILED, error=str(failed), result=failed.result)
            raise failed from None
        self.note(name, StepState.DONE, result=result)
        return result
