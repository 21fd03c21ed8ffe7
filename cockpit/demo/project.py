"""The demo's little repository, its layout, its tasks, and the script that does them."""

import difflib
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from cockpit.core.records import Json
from cockpit.core.text import fenced
from cockpit.demo.model import Reply, Request

_PRICES = {"input_cost_per_token": 0.3e-6, "output_cost_per_token": 1.2e-6}
"""Made up, so that the report has a cost to show."""


@dataclass(frozen=True)
class Job:
    task: str
    file: str
    before: str | None
    after: str

    @property
    def patch(self) -> str:
        old, new = (text.splitlines(keepends=True) for text in (self.before or "", self.after))
        origin = f"a/{self.file}" if self.before else "/dev/null"
        return "".join(difflib.unified_diff(old, new, origin, f"b/{self.file}"))


JOBS = [
    Job(
        "Fix total() in cart.py: it ignores the quantity.",
        "cart.py",
        "def total(items):\n    return sum(price for price, quantity in items)\n",
        "def total(items):\n    return sum(price * quantity for price, quantity in items)\n",
    ),
    Job(
        "Make slug() in names.py lower-case its result.",
        "names.py",
        'def slug(title):\n    return "-".join(title.split())\n',
        'def slug(title):\n    return "-".join(title.lower().split())\n',
    ),
    Job(
        "Write a short README for the shop.",
        "README.md",
        None,
        "# Shop\n\nCart totals and product slugs.\n",
    ),
]
CHECK = "import cart, names; cart.total([(2, 3), (1, 4)]), names.slug('Blue Mug')"


def create(root: Path) -> None:
    for job in JOBS:
        if job.before:
            (root / job.file).write_text(job.before)
    (root / ".gitignore").write_text(".aider*\n__pycache__/\n")
    identity = ["-c", "user.name=cockpit demo", "-c", "user.email=demo@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Open the shop"]):
        subprocess.run(["git", *command], cwd=root, check=True, capture_output=True)


def layout(model_url: str, agent: str) -> Json:
    """`chat` cannot edit, so a pane beside it applies its patches."""
    panes: list[Json] = [{"name": agent, "count": 2, "agent": agent, "model": "scripted"}]
    if agent == "chat":
        panes.append({"name": "apply", "agent": "exec", "command": "git apply"})
    python = {"name": "py", "agent": "repl", "command": [sys.executable, "-q"], "prompt": ">>> $"}
    return {
        "models": {"scripted": {"model": "openai/scripted", "api_base": model_url, **_PRICES}},
        "tabs": [{"name": "dev", "panes": [*panes, python]}],
    }


def script(agent: str, request: Request) -> Reply:
    for job in JOBS:
        if job.task in request.prompt:
            change = fenced(job.patch) if agent == "chat" else f"{job.file}\n{fenced(job.after)}"
            return Reply(f"(Scripted.) Here is the change.\n\n{change}\n")
    return Reply("(Scripted.) I know only the demo's own tasks.")
