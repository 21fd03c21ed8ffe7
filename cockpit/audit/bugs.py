"""The bug ledger. It is a file of the project, so what is not fixed is there for the next audit."""

from hashlib import blake2s
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import BaseModel, Field

from cockpit.audit.records import load_record
from cockpit.core.errors import BadInput, suggest
from cockpit.core.files import save_text
from cockpit.core.records import Json
from cockpit.core.secrets import Redactor

LEDGER, FINDINGS = "audit/bugs.json", "audit/findings"

Severity = Literal["critical", "high", "medium", "low"]

_LONGEST_FINDING = 4000


class Triaged(BaseModel):
    title: str
    severity: Severity
    detail: str = ""
    findings: list[str]
    same_as: str | None = None


class Rejected(BaseModel):
    finding: str
    reason: str


class Triage(BaseModel):
    bugs: list[Triaged] = []
    rejected: list[Rejected] = []


class Bug(BaseModel):
    id: str = Field(pattern=r"^B[1-9][0-9]*$")
    title: str
    severity: Severity
    state: Literal["open", "fixed"] = "open"
    was_red: bool = False
    """Whether its test has been seen to fail by its assertion. Only then can it be fixed."""
    detail: str = ""
    findings: list[str]

    @property
    def is_serious(self) -> bool:
        return self.state == "open" and self.severity in ("critical", "high")


class BugLedger(BaseModel):
    bugs: list[Bug] = []
    rejected: list[Rejected] = []
    seen: dict[str, str] = {}
    """A digest of each finding as it was triaged: a later audit may use its name again."""

    @classmethod
    def load(cls, root: Path) -> Self:
        return load_record(root, LEDGER, cls)

    def save(self, root: Path) -> None:
        """The open ones first, and of those the worst."""
        ranks = get_args(Severity)
        self.bugs.sort(key=lambda bug: (bug.state != "open", ranks.index(bug.severity)))
        save_text(root / LEDGER, self.model_dump_json(indent=2) + "\n")

    def bug(self, bug_id: str) -> Bug:
        by_id = {bug.id: bug for bug in self.bugs}
        if bug_id not in by_id:
            raise BadInput(f"{LEDGER} has no bug {bug_id}. {suggest(bug_id, by_id)}")
        return by_id[bug_id]

    def untriaged(self, root: Path) -> dict[str, str]:
        """The start of each finding that the ledger has not seen, by its file's name."""
        texts = {
            str(path.relative_to(root / FINDINGS)): _start_of(path)
            for path in sorted((root / FINDINGS).rglob("*"))
            if path.is_file() and not path.is_symlink()
        }
        return {name: text for name, text in texts.items() if self.seen.get(name) != _digest(text)}

    def record(self, triage: Triage, root: Path) -> None:
        """To record the same again changes nothing."""
        redact, waiting = Redactor(), self.untriaged(root)

        def taken(names: list[str]) -> list[str]:
            self.seen |= (new := {n: _digest(waiting.pop(n)) for n in names if n in waiting})
            return list(new)

        for found in triage.bugs:
            if not (new := taken(found.findings)):
                continue
            # A fixed bug's test passes, and so does not show what has been found now.
            if found.same_as and (known := self.bug(found.same_as)).state == "open":
                known.findings = list(dict.fromkeys([*known.findings, *new]))
                known.severity = min(known.severity, found.severity, key=get_args(Severity).index)
                continue
            number = 1 + max((int(bug.id[1:]) for bug in self.bugs), default=0)
            words: Json = {"title": redact(found.title), "detail": redact(found.detail)}
            self.bugs.append(Bug(id=f"B{number}", severity=found.severity, findings=new, **words))
        for rejected in triage.rejected:
            if taken([rejected.finding]):
                self.rejected.append(
                    Rejected(finding=rejected.finding, reason=redact(rejected.reason))
                )


def _start_of(finding: Path) -> str:
    with finding.open(encoding="utf-8", errors="replace") as file:
        return file.read(_LONGEST_FINDING)


def _digest(text: str) -> str:
    return blake2s(text.encode(), digest_size=6).hexdigest()
