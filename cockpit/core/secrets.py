"""Finds keys, so that they are kept out of whatever is stored for good."""

import re
from collections.abc import Iterable, Mapping

REDACTED = "[redacted]"

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_|$)", re.IGNORECASE)
_SHORTEST_SECRET = 8
_SHAPES = [
    r"\bsk-[\w-]{20,}",
    r"\bgh[pousr]_\w{30,}",
    r"\bgithub_pat_\w{30,}",
    r"\bAIza[\w-]{35}",
    r"\bAKIA[0-9A-Z]{16}\b",
    r"\bxox[abprs]-[\w-]{20,}",
    r"\bhf_[A-Za-z0-9]{30,}",
]


def secret_values(variables: Mapping[str, object]) -> list[str]:
    """The values whose names say that they are secret. A path only points at one."""
    return [
        value
        for name, value in variables.items()
        if _SECRET_NAME.search(name) and isinstance(value, str) and not value.startswith("/")
    ]


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        known = sorted({s for s in secrets if len(s) >= _SHORTEST_SECRET}, key=len, reverse=True)
        # On a screen, a key may be wrapped at any character.
        wrapped = [r"(?:\n *)?".join(map(re.escape, secret)) for secret in known]
        self._pattern = re.compile("|".join([*wrapped, *_SHAPES]))

    def __call__(self, text: str) -> str:
        return self._pattern.sub(REDACTED, text)
