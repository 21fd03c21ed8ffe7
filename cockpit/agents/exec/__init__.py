"""Any program, run once for each task: the text on its stdin, and its stdout as the answer."""

from cockpit.agents.exec.adapter import Exec

__all__ = ["Exec"]
