"""Sorts a provider's error. Only errors come here: an answer that talks of limits never does."""

import json
import re
import time
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cockpit.agents.signals import Failed, Limited

_OVER_BUDGET = re.compile(r"cockpit: [\w .-]+ is over its budget")
_NO_CREDIT = re.compile(
    r"credit balance|insufficient[ _](credit|balance|funds|quota)|billing_error|billing details"
    r"|out of credit|spend limit",
    re.IGNORECASE,
)
_NO_LOGIN = re.compile(
    r"\b401\b|authentication|unauthorized|not logged in|/login|(log|sign) in again", re.IGNORECASE
)
_LIMIT = re.compile(
    r"\b429\b|rate[ _]?limit|usage[ _]limit|hit your [\w ]*limit|too many requests"
    r"|resource[ _]exhausted",
    re.IGNORECASE,
)
_OUTAGE = re.compile(
    r"\b5\d\d\b|server[ _]?error|service[ _]?unavailable|overloaded|timed? ?out|connection",
    re.IGNORECASE,
)
_LEAD = r"(?:again|retry|resets?)(?: (?:in|after|at))? "
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|d|h|m|s)[a-z]*"
_DELAY = re.compile(rf"{_LEAD}((?:{_AMOUNT}(?:,| and)? ?)+)", re.IGNORECASE)
_CLOCK = re.compile(rf"{_LEAD}(\d\d?)(?::(\d\d))? ?([ap])m(?: \(([\w/+-]+)\))?", re.IGNORECASE)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def refusal(error: str, *, own_login: bool, kind: str = "") -> Failed | Limited:
    """`kind` is the agent's own word for the error, where it has one."""
    clues = f"{kind} {error}"
    if over_budget := _OVER_BUDGET.search(error):  # the budget itself then holds the pane
        return Limited(over_budget[0], time.time())
    if _NO_CREDIT.search(clues):
        return Failed(error, needs_human=True)
    if _LIMIT.search(clues):
        return Limited(error, reset_time(error, time.time()))
    return Failed(error, needs_human=own_login and bool(_NO_LOGIN.search(clues)))


def sentence_in(body: str) -> str | None:
    """The message in the body of an error's response."""
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(body)["error"]["message"])
    return None


def is_outage(error: str) -> bool:
    """Whether the network or the provider failed, and not the request."""
    return bool(_OUTAGE.search(error))


def reset_time(message: str, now: float) -> float | None:
    """Reads "try again in 1m20s" and "resets 3pm (Europe/Warsaw)"."""
    if delay := _DELAY.search(message):
        amounts = re.findall(_AMOUNT, delay[1].lower())
        return now + sum(float(amount) * _SECONDS[unit] for amount, unit in amounts)
    if clock := _CLOCK.search(message):
        with suppress(ZoneInfoNotFoundError, ValueError):
            today = datetime.fromtimestamp(now, ZoneInfo(clock[4]) if clock[4] else None)
            hour = int(clock[1]) % 12 + (12 if clock[3] in "pP" else 0)
            reset = today.replace(hour=hour, minute=int(clock[2] or 0), second=0, microsecond=0)
            return (reset if reset > today else reset + timedelta(days=1)).timestamp()
    return None
