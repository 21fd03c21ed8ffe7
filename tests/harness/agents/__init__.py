"""For each real agent, a module with what a test must know to run it."""

from importlib import import_module
from pkgutil import iter_modules

from tests.harness.agents.kit import Kit

_modules = [import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)]
KITS = [kit() for kit in Kit.__subclasses__()]
AIDER, CLAUDE = (next(kit for kit in KITS if kit.name == name) for name in ("aider", "claude"))
