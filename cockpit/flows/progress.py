"""The record of one run's steps, by which it carries on after a crash without doing any twice."""

from collections.abc import Awaitable, Callable

from cockpit.core.errors import CockpitError, StorageError
from cockpit.core.records import Json, StepRecord
from cockpit.core.states import StepState
from cockpit.ledger import Ledger


class StepFailed(CockpitError):
    def __init__(self, error: str, result: object = None, *, exhausted: bool = False) -> None:
        super().__init__(error)
        self.result = result
        """What it came to all the same."""
        self.exhausted = exhausted
        """Whether it has used up its tries, and did not fail by an accident."""

    @property
    def results(self) -> Json:
        """Of the steps inside it, by name."""
        return self.result if isinstance(self.result, dict) else {}


class Progress:
    def __init__(self, ledger: Ledger, run_id: str) -> None:
        self.ledger, self.run_id = ledger, run_id

    def find(self, name: str) -> StepRecord | None:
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
            raise StepFailed(known.error or "", known.result, exhausted=known.exhausted)
        if not (known and known.started):
            self.note(name, StepState.RUNNING, **fields)
        try:
            result = await work()
        except StorageError:
            raise
        except CockpitError as error:
            failed = error if isinstance(error, StepFailed) else StepFailed(str(error))
            outcome = {"result": failed.result, "exhausted": failed.exhausted}
            self.note(name, StepState.FAILED, error=str(failed), **outcome)
            raise failed from None
        self.note(name, StepState.DONE, result=result)
        return result
