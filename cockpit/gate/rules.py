"""Which paths a list of gitignore-style patterns covers."""

import re
from collections.abc import Sequence


class Rules:
    """Plain data in a plain class: the hook has no time to load pathspec, or even dataclasses."""

    def __init__(self, prefix: str, patterns: list[tuple[str, bool]]) -> None:
        self.prefix = prefix
        """The project's folder within its repository. Nothing outside that is covered."""
        self.patterns = patterns
        """Each as a regular expression, and whether it adds paths or takes them away."""

    @classmethod
    def parse(cls, prefix: str, lines: Sequence[str]) -> "Rules":
        from pathspec import GitIgnoreSpec

        parsed = GitIgnoreSpec.from_lines(line.removeprefix("./") for line in lines).patterns
        return cls(prefix, [(p.regex.pattern, bool(p.include)) for p in parsed if p.regex])

    def cover(self, path: str) -> bool:
        """`path` is from the top of the repository."""
        if not path.startswith(self.prefix):
            return False
        inside = path.removeprefix(self.prefix)
        return next((adds for rx, adds in reversed(self.patterns) if re.search(rx, inside)), False)
