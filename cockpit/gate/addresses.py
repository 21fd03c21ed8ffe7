"""The network addresses that are plain to see in a tool call."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import dropwhile

from cockpit.core.addresses import ANY_PORT
from cockpit.gate.clients import CLIENTS

_SLOT = r"\$?\{[^{}\s]*\}|\$\([^()]*\)|\$\w*|%s"
"""Where a variable's value will stand."""
# A client reads %2e, and the full stops of other scripts, as a dot.
_PLACE = (
    r"""(?P<user>[^\s/?#"'`]*@)?"""
    rf"(?P<host>\[[\da-f.]*:[\da-f:.]*\]|(?:\w|{_SLOT})(?:[\w.%\u3002\uff0e\uff61-]|{_SLOT})*)"
    r"(?::(?P<port>\d+|[$%{]))?"
)
_URL = re.compile(rf"(?<![a-z])(?P<scheme>[a-z][a-z\d+]{{0,31}}://){_PLACE}", re.IGNORECASE)
_BARE = re.compile(rf"(?P<scheme>){_PLACE}(?=$|[/?:])", re.IGNORECASE)

_PUNCTUATION = "();<>|&`\n"
_PATCH = r"(?ms)(\bapply_?patch\b[^\n]*\n?\s*)\*\*\* Begin Patch.*?^\*\*\* End Patch"
_NO_WORDS = r"(?m)\\\n|^[ \t]*#.*|(?<=\s)\d(?=[<>])"
"""A line's continuation, a comment, and the 2 of `2>`."""
_LEADS_IN = re.compile(
    r"\w+=.*|-.*|[\d.]+[smh]?|[!{]|if|then|elif|else|while|until|do"
    r"|sudo|env|time|timeout|nohup|exec|command|xargs|watch"
)


def in_text(text: str) -> list[str]:
    """Its URLs, each without its path."""
    urls = (url for url in _URL.finditer(text) if url["scheme"].lower() != "file://")
    return [address for url in urls for address in _address(url, None)]


def in_shell(line: str) -> list[str]:
    """Its URLs, and the hosts that it gives to well-known clients."""
    # What a patch holds is text for a file, also when Codex sends it as a command.
    words = _words(re.sub(_NO_WORDS, "", re.sub(_PATCH, r"\1", line)))
    found = [address for word in words for address in in_text(word)]
    scripts = [inner for word in words for inner in re.findall(r"\$\(([^()]*)\)", word)]
    for program, *arguments in _commands(words):
        if client := CLIENTS.get(name := os.path.basename(program)):
            for host, port in client.destinations(arguments):
                if "://" not in host and (place := _BARE.match(host)):
                    found += _address(place, port)
        elif name in ("sh", "bash", "zsh", "dash", "eval"):
            scripts += arguments
    return found + [address for script in scripts for address in in_shell(script)]


def _address(place: re.Match[str], port: str | None) -> Iterator[str]:
    """None, if a variable hides the whole host."""
    if not re.fullmatch(_SLOT, place["host"]):
        port = place["port"] or port
        ending = "" if port is None else f":{port}" if port.isdigit() else ANY_PORT
        yield f"{place['scheme']}{place['user'] or ''}{place['host']}{ending}"


def _words(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace, lexer.commenters, lexer.whitespace_split = " \t\r", "", True
    try:
        return list(lexer)
    except ValueError:  # a lone quote, as in a here-document
        return _words(re.sub(r"""["'\\]""", " ", line))


def _commands(words: list[str]) -> list[list[str]]:
    """Each from its program on, and without its redirections."""
    commands: list[list[str]] = [[]]
    rest = iter(words)
    for word in rest:
        if not word or word.strip(_PUNCTUATION):
            commands[-1].append(word)
        elif re.fullmatch(r"&?[<>]+&?", word):
            next(rest, None)
        else:
            commands.append([])
    return [run for command in commands if (run := list(dropwhile(_LEADS_IN.fullmatch, command)))]
