"""The lines that a worker is asked to end with, and what it claims in them."""

import re
from dataclasses import dataclass, replace

from cockpit.core.states import Verdict

REQUEST = """\
End each answer with these three lines:
Verdict: complete, partial or blocked (one word; blocked if the task is unclear or beyond you)
Evidence: what you ran or read that shows it
Open: what is left or doubtful, or none
If the task has taught you something that the next agent in your role should know, add a fourth:
Lesson: one sentence"""

FENCED = re.compile(r"^ *(`{3,}+|~{3,}+)[^`\n]*\n(.*?)^ *\1", re.DOTALL | re.MULTILINE)
"""A block of code in an answer. Its second group is what it holds."""
_LABEL = r"^[ *_#-]*{}[ *_]*:[ *_`]*"
_VERDICT = re.compile(
    _LABEL.format("verdict") + r"(complete|partial|blocked)\b(?!, partial)(.*)",
    re.IGNORECASE | re.MULTILINE,
)
_FIELD = re.compile(
    _LABEL.format("(verdict|evidence|open|found|lesson|review)(?: points)?"),
    re.IGNORECASE | re.MULTILINE,
)
_REVIEW = re.compile(
    _LABEL.format("review") + "(approve|changes needed)(?!` or)", re.IGNORECASE | re.MULTILINE
)
_TAIL = 8000


@dataclass(frozen=True)
class Claim:
    verdict: Verdict | None = None
    evidence: str | None = None
    open_points: str | None = None
    found: str | None = None
    """What it has learnt of the code, for others."""
    lesson: str | None = None
    approves: bool | None = None
    """A reviewer's."""


def read_claim(answer: str | None) -> Claim:
    prose = FENCED.sub("", answer or "")[-_TAIL:]
    reviews = [word.lower() == "approve" for word in _REVIEW.findall(prose)]
    approves = reviews[-1] if reviews else None
    _, *parts = _FIELD.split(prose)
    fields = {
        name.lower(): _given(text) for name, text in zip(parts[::2], parts[1::2], strict=True)
    }
    claim = Claim(found=fields.get("found"), lesson=fields.get("lesson"), approves=approves)
    if not (verdicts := _VERDICT.findall(prose)):
        return claim
    word, remark = verdicts[-1]
    left = fields.get("open") or _given(remark.strip(" *_`.,:-–—"))
    return replace(
        claim, verdict=Verdict(word.lower()), evidence=fields.get("evidence"), open_points=left
    )


def _given(text: str) -> str | None:
    return None if text.strip().lower().rstrip(".") in ("", "none", "nothing") else text.strip()
