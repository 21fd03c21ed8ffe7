"""Figures in words."""

import time
from collections.abc import Mapping

from cockpit.core.records import Json
from cockpit.core.text import money, span


def moment(at: float, form: str = "%H:%M") -> str:
    return time.strftime(form, time.localtime(at))


def period(shift: Json) -> str:
    began, length = moment(shift["started"], "%Y-%m-%d %H:%M"), span(shift["seconds"])
    ending = {"running": " so far", "crashed": " until it crashed"}.get(shift["state"], "")
    return f"{began}, {length}{ending}"


def many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def counted(counts: Mapping[str, int]) -> str:
    """The largest first."""
    return ", ".join(f"{n:,} {word}" for word, n in sorted(counts.items(), key=lambda c: -c[1]))


def rounded(count: int) -> str:
    if count < 9950:
        return f"{count / 1e3:.1f}k" if count >= 1000 else str(count)
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"


def done(shift: Json) -> str:
    return f"{shift['counts'].get('done', 0):,} of {sum(shift['counts'].values()):,}"


def delegated(shift: Json) -> str:
    sent, waived = shift["delegation"]["delegated"], shift["delegation"]["waived"]
    return f"{sent:,} of {sent + waived:,}" if sent + waived else ""


def cost(spent: Json) -> str:
    if spent["cost_usd"] is None and spent["known_usd"]:
        return f"{money(spent['known_usd'])} + unknown"
    return money(spent["cost_usd"])


def spending(spent: Json) -> list[str]:
    """The cost, the tokens in and those out; blank where nothing was counted."""
    if not spent["tokens_from"]:
        return ["", "", ""]
    return [cost(spent), rounded(spent["tokens_in"]), rounded(spent["tokens_out"])]
