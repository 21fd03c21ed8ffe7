"""The layout's `notify` addresses. Apprise is large, so a process of its own sends to them."""

import asyncio
import json
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from subprocess import DEVNULL, PIPE

from cockpit.core.gaps import Gap
from cockpit.core.plan import Plan
from cockpit.core.secrets import Redactor
from cockpit.models.catalog import REFERENCE

_SERVICE_SECONDS = 20
_START_SECONDS = 40
_HELP = "https://github.com/caronc/apprise#supported-notifications"


def variables(plan: Plan) -> list[str]:
    return [entry.removeprefix(REFERENCE) for entry in plan.notify if entry.startswith(REFERENCE)]


def addresses(plan: Plan, env: Mapping[str, str]) -> list[str]:
    """In the layout's order. One whose variable is not set is empty."""
    known = {REFERENCE + name: (plan.keys | dict(env)).get(name, "") for name in variables(plan)}
    return [known.get(entry, entry) for entry in plan.notify]


def address_gaps(plan: Plan, env: Mapping[str, str]) -> list[Gap]:
    """An address is a secret, so it is named by its place."""
    if not plan.notify:
        return []
    from apprise import Apprise

    gaps = []
    for number, (entry, url) in enumerate(zip(plan.notify, addresses(plan, env), strict=True), 1):
        variable = entry.removeprefix(REFERENCE) if entry.startswith(REFERENCE) else None
        if not url:
            problem = f"`notify` needs {variable}, which is not set."
            gaps.append(Gap(problem, f"export {variable}=...", fatal=True))
        elif not Apprise().add(url):
            problem = f"{_name(number, url)} is no address that Apprise can use."
            gaps.append(Gap(problem, f"Correct {variable or 'it'}. See {_HELP}", fatal=True))
    return gaps


async def push(urls: list[str], title: str, body: str, env: Mapping[str, str]) -> list[str]:
    """Returns what went wrong."""
    command = sys.executable, "-P", "-m", __name__
    try:
        sender = await asyncio.create_subprocess_exec(
            *command, env=env, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
        )
    except OSError as error:
        return [f"Apprise could not be started: {error.strerror}"]
    try:
        async with asyncio.timeout(_START_SECONDS + _SERVICE_SECONDS):
            printed, _ = await sender.communicate(json.dumps([urls, title, body]).encode())
    except TimeoutError:
        return ["Apprise did not finish in time"]
    finally:
        with suppress(ProcessLookupError):
            sender.kill()
    failures = printed.decode(errors="replace").splitlines()
    return failures or ([f"Apprise exited with {sender.returncode}"] if sender.returncode else [])


def _name(number: int, url: str) -> str:
    scheme = re.match(r"\w{1,20}://", url)
    return f"`notify` entry {number}" + (f" ({scheme[0]}...)" if scheme else "")


def _send(urls: list[str], title: str, body: str) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from apprise import Apprise

    # Apprise escapes markup for each service, but a chat would still take @everyone for a call.
    body = body.replace("@", "@\N{ZERO WIDTH SPACE}")

    def failure(number: int, url: str) -> str | None:
        result = Apprise(url).notify(body, title, body_format="text", timeout=_SERVICE_SECONDS)
        said = " ".join(word for entry in result.logs() for word in entry.message.split())
        said = Redactor(re.split(r"[/:@?&=#]", url))(said)
        return None if result else f"{_name(number, url)} failed: {said or 'no answer'}"

    with ThreadPoolExecutor() as threads:
        for line in filter(None, threads.map(failure, range(1, len(urls) + 1), urls)):
            print(line, flush=True)


if __name__ == "__main__":
    _send(*json.load(sys.stdin))
