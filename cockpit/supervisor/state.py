"""What one supervisor holds: the ledger, and the shift if one is open."""

import asyncio
from contextlib import suppress

from cockpit.core.errors import NotRunning, StorageError
from cockpit.core.paths import Paths
from cockpit.ledger import Ledger
from cockpit.observer.log import Logbook
from cockpit.supervisor.closing import has_hosts
from cockpit.supervisor.settings import Settings
from cockpit.supervisor.shift import OpenShift
from cockpit.work.merging import Merger


class Supervisor:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.ledger = Ledger(paths)
        self.shift: OpenShift | None = None
        self.leaving = False
        self.changing, self.closing = asyncio.Lock(), asyncio.Lock()
        self.between_shifts: Merger | None = None
        self.logbook = Logbook(paths, self.ledger)
        if self.ledger.shift_id and not has_hosts(paths):
            with suppress(StorageError):  # on a full disk, `down` must still end what is left
                self.ledger.lose_shift()
        if paths.shift.exists() and self.ledger.shift_id:
            self.shift = OpenShift(paths, self.ledger, Settings.load(paths))

    def running(self) -> OpenShift:
        if not self.shift:
            raise self.not_running()
        return self.shift

    async def open_shift(self) -> OpenShift:
        await (shift := self.running()).looked()
        return shift

    def not_running(self) -> NotRunning:
        return NotRunning(f"No cockpit is running in {self.paths.root}. Start one: cockpit up")
