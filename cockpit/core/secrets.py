"""Finds keys, so that they are kept out of whatever is stored for good.

Each pattern takes linear time: a repeat is bounded, or consumes what it has read, or cannot
start again inside that.
"""

import re
from collections.abc import Iterable, Mapping

REDACTED = "[redacted]"

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_|$)", re.IGNORECASE)
_SHORTEST_SECRET = 8
_PATH = r"/(?!(?-i:(?=.{0,39}[A-Z].{0,39}[A-Z])[A-Za-z0-9+/]{39,}=*$))"
"""How one starts. One in 64 keys in base64 starts with a slash too."""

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
_WORD = r"""[^\s;"'`()\[\]{}<>]"""
_RANDOM = r"(?=[\w+/.-]{0,48}\d)(?=[\w+/.-]{0,24}[A-Za-z0-9]{16})[\w+/.~-]{20,512}+=*+(?![(\[])"
_IN_SETTINGS = r"(?i:;\s?(?:password|pwd|accountkey|sharedaccesskey)=)"
_SHORT = (
    r"(?![\w?]{1,64}+\.[A-Za-z_])(?=[\w+/.~=$?-]{0,64}?[\d@#%^&*!])\w[\w@#%^&*!+/.~=$?-]{3,64}+"
)
"""A digit or a sign tells it from a label, a type or a variable. It is no `form.field1`."""
_PLAIN = r"(?!string|required|optional|hidden|masked|boolean|invalid|missing|varchar)[a-z]{6,64}+"
"""Only letters, and nothing that a schema or a form would say of a password."""
_YAML_KEY, _YAML_END = r"(?m)^[-+ \t]{0,64}+[\w.-]{0,64}?", r"(?= #|[ \r]?$)"
_CURL_OPTIONS = r"\bcurl(?:(?!curl| &&)[^\n|;]|(?<=\\)\n){0,400}?"

# A pattern is tried only if the text has one of its clues, since most texts have none.
# If it has a group, only that is the secret.
_SHAPES = [
    (("",), rf"(?:\b|(?<=\\[nrt]))(?:{'|'.join(_TOKENS)})"),
    (("private key",), _PRIVATE_KEY),
    (("://",), r"""://[^\s:/@"']{0,128}+:([^\s/?#"'`]{1,256})@"""),
    (("hooks.slack",), r"hooks\.slack\.com/services/([\w/]{20,})"),
    (("discord",), r"discord(?:app)?\.com/api/webhooks/\d{1,24}/([\w-]{20,})"),
    (("=",), r"[?&](?i:password|sig|x-amz-signature)=([\w%+/=.~!*-]{4,})"),
    (("authorization",), r"(?i:authorization\W{1,4}(?:bearer|basic|token) )([\w+/.~=-]{12,})"),
    (("bearer",), rf"Bearer ({_RANDOM})"),
    # Connection strings.
    (("d=", "y="), rf"{_IN_SETTINGS}({_WORD}{{1,256}}+)(?![(\[])"),
    (("d=", "y="), rf"{_IN_SETTINGS}\{{([^{{}}\n]{{1,128}})\}};"),
    (("d=", "y="), rf"""{_IN_SETTINGS}["'](?![ +.])([^"'\n]{{1,128}})["'];"""),
    (("d=", "y="), rf"(?<![\w.$])(?:Password|Pwd|PWD|AccountKey)=({_WORD}{{1,256}}+);"),
    (
        ("d=",),
        rf"\b(?:host|port|dbname|user)=[\w.-]{{1,128}}+ password=({_WORD}{{1,256}}+)(?![(\[])",
    ),
    (
        ("curl",),
        rf"""{_CURL_OPTIONS}\s(?:-[a-zA-Z]{{0,6}}u ?|--(?:proxy-)?user )["']?"""
        rf"""[^\s:"']{{1,128}}+:({_WORD}{{1,256}}+)""",
    ),
    # JSON and YAML.
    (("passw",), rf"""(?i:passw(?:or)?d)\\?["']?: ?\\?["']({_SHORT}|{_PLAIN})\\?["']"""),
    (("password: ",), rf"{_YAML_KEY}(?i:password): ({_SHORT}){_YAML_END}"),
    (("_password: ",), rf"{_YAML_KEY}_PASSWORD: ({_PLAIN}){_YAML_END}"),
    # A line of a .env file, and any setting of a random value.
    (("d=", "t="), r"""(?:PASSWORD|PASSWD|SECRET)=["'](\w[^"'\n]{5,128}+)["']"""),
    (("d=", "t="), rf"""(?:PASSWORD|PASSWD|SECRET)=["']?({_WORD}{{6,256}}+)(?![(\[{{])"""),
    (("_key=",), rf"""_KEY=["']?({_RANDOM})"""),
    (
        ("key", "token", "secret", "passw"),
        r"(?i:(?:api|access|private|secret)[_-]?key|token|secret|passw(?:or)?d)"
        rf"""\\?["']? ?[:=] ?\\?["']?({_RANDOM})""",
    ),
]
_CLUES = {clue for clues, _ in _SHAPES for clue in clues}
_STANDS_IN = re.compile(
    rf"(?:\$|{_PATH})\w|"
    r"\$?\{|[<\[]|%[s(]|[*x.]+$|(?:None|null|true|false),?$|os\.environ"
    r"|(?:[a-z_]+\.)*[a-z_]*(?:pass(?:word|wd)?|pwd|secret|token)[a-z_]*,?$",
    re.IGNORECASE,
)
"""A variable, a template's slot or a mask, as code has them in a secret's place."""


def secret_values(variables: Mapping[str, object]) -> list[str]:
    """The values whose names say that they are secret. A path only points at one."""
    return [
        value
        for name, value in variables.items()
        if _SECRET_NAME.search(name) and isinstance(value, str) and not re.match(_PATH, value)
    ]


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        known = sorted({s for s in secrets if len(s) >= _SHORTEST_SECRET}, key=len, reverse=True)
        self._known = [(_unwrapped(secret)[:_SHORTEST_SECRET], secret) for secret in known]

    def __call__(self, text: str) -> str:
        unwrapped = _unwrapped(text)
        if present := [secret for start, secret in self._known if start in unwrapped]:
            text = re.sub("|".join(map(_in_any_form, present)), REDACTED, text)
        lowered = text.lower()
        found = {clue for clue in _CLUES if clue in lowered}
        for clues, pattern in _SHAPES:
            if not found.isdisjoint(clues):
                text = re.sub(pattern, _hide, text)
        return text


def _unwrapped(text: str) -> str:
    return text.replace("\n", "").replace(" ", "")


def _in_any_form(secret: str) -> str:
    """On a screen it may be wrapped at any character, and in an excerpt cut short."""
    wrapped = r"(?:\n *)?".join(map(re.escape, secret))
    start = re.escape(secret[:_SHORTEST_SECRET])
    return rf"{wrapped}|{start}[^\s…]{{0,{len(secret)}}}+(?=…|\n\[\.\.\.\])"


def _hide(found: re.Match[str]) -> str:
    if not found.lastindex:
        return REDACTED
    if _STANDS_IN.match(found[1][:64]):
        return found[0]
    start, end = (place - found.start() for place in found.span(1))
    return f"{found[0][:start]}{REDACTED}{found[0][end:]}"
