"""A flow's commands: in the user's checkout, or on the run's branch, to which they may add."""

import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cockpit.core.errors import BadInput
from cockpit.core.files import image_suffix, read_text
from cockpit.core.records import COCKPIT, Branch, new_id
from cockpit.core.text import excerpt, quoted
from cockpit.flows.progress import StepFailed
from cockpit.gate.rights import Caller
from cockpit.gate.rules import Rules
from cockpit.ledger import Ledger
from cockpit.work.merging import Merger
from cockpit.work.names import leftovers_ref
from cockpit.work.threads import in_thread
from cockpit.work.workshop import Workshop
from cockpit.worktrees import prefix_of
from cockpit.worktrees.shell import Outcome


@dataclass(frozen=True)
class Command:
    line: str
    stdin: str
    env: dict[str, str]
    seconds: float
    branch: str | None
    writes: list[str]
    """What is kept of its changes on that branch."""


class Commands:
    def __init__(self, ledger: Ledger, workshop: Workshop, merger: Merger) -> None:
        self._ledger, self._workshop, self._merger = ledger, workshop, merger

    async def run(self, name: str, command: Command) -> object:
        """Its output as text, or what `image` takes."""
        with tempfile.TemporaryDirectory(dir=self._workshop.paths.runtime) as folder:
            given, output = Path(folder, "in"), Path(folder, "out")
            given.write_text(command.stdin, errors="replace")
            line = f"exec <{shlex.quote(str(given))} >{shlex.quote(str(output))}\n{command.line}"
            if command.branch:
                outcome = await self._on_branch(name, line, command, command.branch)
            else:
                outcome = await self._workshop.run(line, command.env, command.seconds)
            if not outcome.passed:
                printed = excerpt(output.read_bytes()[-2000:], 2000) if output.exists() else ""
                said = "\n".join(filter(None, [printed, outcome.output]))
                raise StepFailed(quoted(f"`{command.line}` {outcome.summary}", said))
            return self._result(output, command)

    def image(self, source: str, result: object) -> str:
        """Only what a command has printed counts: no answer can name a file to be sent."""
        kept = result.get("image") if isinstance(result, dict) else None
        if not (str(kept).isalnum() and (files := self._ledger.texts.images(str(kept)))):
            raise BadInput(f"{source} printed no PNG, JPEG, GIF or WebP image")
        return files[0]

    def _result(self, output: Path, command: Command) -> object:
        if suffix := image_suffix(output):
            kept, image = new_id(), output.rename(f"{output}{suffix}")
            self._ledger.texts.keep_images(kept, [str(image)])
            return {"image": kept}
        try:
            return read_text(output).removesuffix("\n")
        except BadInput:
            problem = "printed neither an image nor up to 1 MiB of UTF-8 text"
            raise StepFailed(f"`{command.line}` {problem}") from None

    async def _on_branch(self, name: str, line: str, command: Command, branch: str) -> Outcome:
        shop, run = self._workshop, self._ledger.branches()[branch]
        tip = shop.repository.tip(branch) or run.head
        env, own = command.env | {"COCKPIT_BASE": run.head}, f"{branch}-{new_id()}"
        async with shop.scratch(".run", tip) as tree:
            outcome = await shop.run(line, env, command.seconds, tree)
            if not (outcome.passed and command.writes):
                return outcome
            kept = Rules.parse(prefix_of(shop.paths.root), command.writes).cover
            message, rest = f"Keep what the step {name} wrote", leftovers_ref()
            saved = await in_thread(tree.commit, own, tip, message, kept, rest)
            await in_thread(tree.release)
        if saved.commit != tip:
            self._ledger.save_branch(Branch(own, COCKPIT, branch, saved.commit))
            await self._merger.merge([own], Caller(), lambda note: None, check=False)
        return outcome
