"""The two lines around a task.

They tie the agent's receipt to the task, and they keep a leading `!` or `/` and a trailing `\\`
or `@word` from meaning anything to the agent's input box.
"""

import re

from cockpit.agents.signals import Accepted
from cockpit.core.records import Task

_WRAPPED = re.compile(r"\[cockpit task (\w+)\]\n(.*)\n\[end of task \1\]", re.DOTALL)


def opening(task_id: str) -> str:
    return f"[cockpit task {task_id}]"


def closing(task_id: str) -> str:
    return f"[end of task {task_id}]"


def wrap(task: Task) -> str:
    return f"{opening(task.id)}\n{task.text}\n{closing(task.id)}"


def ends_in_image(text: str, task_id: str) -> bool:
    """An image that an agent could not read stays in its input box as the path."""
    return bool(re.search(rf"{task_id}\.images/\d+\.\w+$", text))


def receipt(prompt: str) -> Accepted:
    """The signal for a prompt that an agent reports, with the envelope taken off."""
    wrapped = _WRAPPED.search(prompt)
    return Accepted(wrapped[2], wrapped[1]) if wrapped else Accepted(prompt, None)
