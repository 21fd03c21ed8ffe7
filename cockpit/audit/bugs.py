"""The bug ledger. It is a file of the project, so what is not fixed is there for the next audit."""

from hashlib import blake2s
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import BaseModel, ValidationError

from cockpit.core.errors import BadInput, suggest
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
    id: str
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
        if not (path := root / LEDGER).exists():
            return cls()
        try:
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except (ValidationError, UnicodeDecodeError) as error:
            raise BadInput(
                f"{LEDGER} cannot be read. Correct it, or restore it.\n{error}"
            ) from None

    def save(self, root: Path) -> None:
        """The open ones first, and of those the worst."""
        ranks = get_args(Severity)
        self.bugs.sort(key=lambda bug: (bug.state != "open", ranks.index(bug.severity)))
        (path := root / LEDGER).parent.mkdir(exist_ok=True)
        path.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")

    def bug(self, bug_id: str) -> Bug:
        by_id = {bug.id: bug for bug in self.bugs}
        if bug_id not in by_id:
            raise BadInput(f"{LEDGER} has no bug {bug_id}. {suggest(bug_id, by_id)}")
        return by_id[bug_id]

    def untriaged(self, root: Path) -> dict[str, str]:
        """The start of each finding that the ledger has not seen, by its file's name."""
        files = (path for path in sorted((root / FINDINGS).rglob("*")) if not path.is_symlink())
        texts = {
            str(path.relative_to(root / FINDINGS)): path.read_text(errors="replace")[
                :_LONGEST_FINDING
            ]
            for path in files
            if path.is_file()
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


def _digest(text: str) -> str:
    return blake2s(text.encode(), digest_size=6).hexdigest()
