"""Finds keys, so that they are kept out of whatever is stored for good.

Each pattern takes linear time: a repeat is bounded, or consumes what it has read, or cannot
start again inside that.
"""

import re
from collections.abc import Iterable, Mapping

REDACTED = "[redacted]"

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_|$)", re.IGNORECASE)
_SHORTEST_SECRET = 8

_AFTER_ESCAPE = r"(?<=\\[nrt])"
_TOKENS = [
    r"(?:sk-|gsk_|xai-|pplx-|r8_)(?=[\w-]{0,40}[A-Z0-9])[\w-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    r"whsec_[A-Za-z0-9+/]{24,}",
    r"(?:gh[pousr]|github_pat)_\w{30,}",
    r"(?:glpat|GOCSPX|xox[abeprs]|xapp)-[\w-]{20,}",
    r"AIza[\w-]{35}",
    r"ya29\.[\w-]{30,}",
    r"A[KS]IA[0-9A-Z]{16}\b",
    r"(?:hf|npm|dop_v1)_[A-Za-z0-9]{30,}",
    r"pypi-Ag[\w-]{40,}",
    r"SG\.[\w-]{22}\.[\w-]{43}",
    r"AGE-SECRET-KEY-1[0-9A-Z]{58}",
    r"(?<!-)eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",  # a JWT
]
_BODY = r"(?:[^-]|-(?!----))"
_BASE64 = r"[A-Za-z0-9+/=]"
_PRIVATE_KEY = (
    rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY[A-Z ]{{0,6}}-----{_BODY}{{0,200}}?{_BASE64}{{40}}"
    rf"(?:{_BODY}*+-----END [A-Z ]{{0,40}}-----"
    rf"|{_BASE64}*+(?:[\s\\]{{1,24}}+{_BASE64}{{20,}}+)*+)"  # one that was cut short
)
_SHAPES = [rf"(?:\b|{_AFTER_ESCAPE})(?:{'|'.join(_TOKENS)})", _PRIVATE_KEY]

_WORD = r"""[^\s;"'`()\[\]{}<>]"""
_RANDOM = r"(?=[\w+/.-]{0,48}\d)(?=[\w+/.-]{0,24}[A-Za-z0-9]{16})[\w+/.~-]{20,512}+=*+(?![(\[])"
# Secrets that are known by what stands before them, which is kept: each has one group.
_IN_CONTEXT = re.compile(
    "|".join(
        [
            r"""://[^\s:/@"']{0,128}+:([^\s/?#"'`]{1,256})@""",
            r"hooks\.slack\.com/services/([\w/]{20,})",
            r"discord(?:app)?\.com/api/webhooks/\d{1,24}/([\w-]{20,})",
            r"(?i:[?&](?:password|sig|x-amz-signature)=)([\w%+/=.~!*-]{4,})",
            r"(?i:\bauthorization\W{1,4}(?:bearer|basic|token) )([\w+/.~=-]{12,})",
            rf"\bBearer ({_RANDOM})",
            # Connection strings; then a line of a .env file; then any setting of a random value.
            rf"(?i:;\s?(?:password|pwd|accountkey|sharedaccesskey)=)({_WORD}{{1,256}}+)(?![(\[])",
            r"""(?i:;\s?(?:password|pwd)=)\{([^{}\n]{1,128})\};""",
            r"""(?i:;\s?(?:password|pwd)=)["'](?![ +.])([^"'\n]{1,128})["'];""",
            rf"(?<![\w.$])(?:Password|Pwd|PWD|AccountKey)=({_WORD}{{1,256}}+);",
            rf"""(?:PASSWORD|PASSWD|SECRET)=["']?({_WORD}{{6,256}}+)(?![(\[{{])""",
            r"(?i:(?:(?:api|access|private|secret)[_-]?key|token|secret|passw(?:or)?d)"
            rf"""\\?["']? ?[:=] ?\\?["']?)({_RANDOM})""",
        ]
    )
)
_STANDS_IN = re.compile(
    r"[$/]\w|\$?\{|[<\[]|%[s(]|[*x.]+$|(?:None|null|true|false),?$|os\.environ"
    r"|(?:[a-z_]+\.)*[a-z_]*(?:pass(?:word|wd)?|pwd|secret|token)[a-z_]*,?$",
    re.IGNORECASE,
)
"""A variable, a template's slot or a mask, as code has them in a secret's place."""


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
        cut_short = [
            rf"{re.escape(secret[:_SHORTEST_SECRET])}[^\s…]{{0,{len(secret)}}}+(?=…|\n\[\.\.\.\])"
            for secret in known
        ]
        self._pattern = re.compile("|".join([*wrapped, *cut_short, *_SHAPES]))

    def __call__(self, text: str) -> str:
        return _IN_CONTEXT.sub(_hide_group, self._pattern.sub(REDACTED, text))


def _hide_group(found: re.Match[str]) -> str:
    group = found.lastindex or 0
    if _STANDS_IN.match(found[group][:64]):
        return found[0]
    start, end = (place - found.start() for place in found.span(group))
    return f"{found[0][:start]}{REDACTED}{found[0][end:]}"
