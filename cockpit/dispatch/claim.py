"""The lines that a worker is asked to end with, and what it claims in them."""

import re
from dataclasses import dataclass

from cockpit.core.states import Verdict

REQUEST = """\
End each answer with these three lines:
Verdict: complete, partial or blocked (one word; blocked if the task is unclear or beyond you)
Evidence: what you ran or read that shows it
Open: what is left or doubtful, or none"""

_FENCED = re.compile(r"^ *(`{3,}|~{3,}).*?^ *\1", re.DOTALL | re.MULTILINE)
_LABEL = r"^[ *_#-]*{}[ *_]*:[ *_`]*"
_VERDICT = re.compile(
    _LABEL.format("verdict") + r"(complete|partial|blocked)\b(?!, partial)(.*)",
    re.IGNORECASE | re.MULTILINE,
)
_FIELD = re.compile(
    _LABEL.format("(verdict|evidence|open)(?: points)?"), re.IGNORECASE | re.MULTILINE
)
_TAIL = 8000


@dataclass(frozen=True)
class Claim:
    verdict: Verdict | None = None
    evidence: str | None = None
    open_points: str | None = None


def read_claim(answer: str | None) -> Claim:
    prose = _FENCED.sub("", answer or "")[-_TAIL:]
    if not (verdicts := list(_VERDICT.finditer(prose))):
        return Claim()
    _, *parts = _FIELD.split(prose[verdicts[-1].start() :])
    fields = {
        name.lower(): text.strip() for name, text in zip(parts[::2], parts[1::2], strict=True)
    }
    left = fields.get("open") or verdicts[-1][2].strip(" *_`.,:-–—")
    return Claim(
        Verdict(verdicts[-1][1].lower()),
        fields.get("evidence") or None,
        None if left.lower().rstrip(".") in ("", "none") else left,
    )
