from datetime import UTC, datetime

import pytest

from cockpit.agents.refusals import refusal, reset_time
from cockpit.agents.signals import Failed, Limited

NOON = datetime(2027, 1, 2, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("Please try again in 1m20.5s.", 80.5),
        ("try again in 250ms", 0.25),
        ("Try again in 2 hours and 5 minutes.", 7500),
        ("retry after 30 seconds", 30),
        ("You've hit your limit · resets 3pm (Europe/Warsaw)", 2 * 3600),
        ("resets 11:30am (UTC)", 23.5 * 3600),
    ],
)
def test_the_reset_time_is_read(message, seconds):
    assert reset_time(message, NOON) - NOON == pytest.approx(seconds)


def test_no_time_is_made_up():
    assert reset_time("Try again later.", NOON) is None
    assert reset_time("resets 3pm (Middle/Earth)", NOON) is None


def test_errors_are_sorted():
    assert isinstance(refusal("You've hit your session limit", own_login=True), Limited)
    assert refusal("429 insufficient_quota", own_login=False).needs_human
    assert refusal("401 Unauthorized", own_login=True).needs_human
    assert refusal("401 Unauthorized", own_login=False) == Failed("401 Unauthorized")
    assert refusal("prompt is too long", own_login=True) == Failed("prompt is too long")
