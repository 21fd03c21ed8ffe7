"""What each operation is given, and the table of them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from cockpit.gate.rights import Caller, Right
from cockpit.ledger import Ledger
from cockpit.supervisor.shift import OpenShift
from cockpit.supervisor.state import Supervisor

Operation = Callable[..., Awaitable[object]]
Given = TypeVar("Given", bound=Operation)

OPERATIONS: dict[str, tuple[Right, Operation]] = {}


@dataclass(frozen=True)
class Request:
    supervisor: Supervisor
    caller: Caller
    tell: Callable[[str], None]
    """Sends the client a line of progress."""

    @property
    def ledger(self) -> Ledger:
        return self.supervisor.ledger

    async def shift(self) -> OpenShift:
        return await self.supervisor.open_shift()


def operation(right: Right) -> Callable[[Given], Given]:
    def add(function: Given) -> Given:
        OPERATIONS[function.__name__] = right, function
        return function

    return add
