"""Where the usual network clients take a host and a port on their command lines."""

import re
from typing import Literal, NamedTuple

_SWITCH = re.compile(
    r"--(no-.*|fail.*|silent|show-error|location|insecure|verbose|head|include|compressed|get"
    r"|quiet|spider|recursive|continue|archive|delete|listen)"
)
"""Long options without a value. The word after any other is not plainly a host."""


class NetworkTool(NamedTuple):
    valued: str
    """The letters of its short options that take a value."""
    port: str = ""
    """Empty if it has no usual one."""
    port_options: tuple[str, ...] = ()
    host_options: tuple[str, ...] = ()
    operands: Literal["hosts", "host", "host port", "host:path"] | None = None
    listens: tuple[str, ...] = ()

    def destinations(self, arguments: list[str]) -> list[tuple[str, str]]:
        """Each word that stands for a host, and the port that goes with it."""
        options, operands = self._parse(arguments)
        if any(name in self.listens for name, _ in options):
            return []
        hosts = [value for name, value in options if name in self.host_options]
        ports = [self.port, *(value for name, value in options if name in self.port_options)]
        match self.operands:
            case "hosts":
                hosts += operands
            case "host":
                hosts += operands[:1]
            case "host port":
                hosts, ports = hosts + operands[:1], ports + operands[1:2]
            case "host:path":
                remote = (re.match(r"([^/:\[]*(?:\[.*\])?):(?!//)", word) for word in operands)
                hosts += [found[1] for found in remote if found]
        return [(host, ports[-1]) for host in hosts]

    def _parse(self, arguments: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
        options: list[tuple[str, str]] = []
        operands: list[str] = []
        awaits_value = False
        for word in arguments:
            if word.startswith("--"):
                name, joined, value = word.partition("=")
                options.append((name, value))
                awaits_value = not (joined or name == "--" or _SWITCH.fullmatch(name))
            elif word.startswith("-") and word != "-":
                for end, letter in enumerate(word[1:], 2):
                    options.append((f"-{letter}", word[end:]))
                    awaits_value = letter in self.valued and not word[end:]
                    if letter in self.valued:
                        break
            elif awaits_value:
                options[-1], awaits_value = (options[-1][0], word), False
            elif self.operands == "host" and operands:
                break  # the rest is a command for that host
            else:
                operands.append(word)
        return options, operands


_HOST, _PORT = ("-h", "--host"), ("-p", "--port")
_BY_NAMES = {
    "curl": NetworkTool(
        "AbcCdDeEFhHKmoPQrtTuUwxXyYz", "80", (), ("--url", "-x", "--proxy"), "hosts"
    ),
    "wget": NetworkTool("aABDeiIloOPQRtTUwX", "80", operands="hosts"),
    "ssh": NetworkTool("BbcDEeFIiJLlmOoPpQRSWw", "22", ("-p",), ("-J",), "host"),
    "sftp": NetworkTool("BbcDFiJloPRSsX", "22", ("-P",), ("-J",), "host"),
    "scp": NetworkTool("cDFiJloPSX", "22", ("-P",), ("-J",), "host:path"),
    "rsync": NetworkTool("BefMT", operands="host:path"),
    "nc ncat netcat": NetworkTool(
        "ceIiMmOPpqsTVWwXx", operands="host port", listens=("-l", "--listen")
    ),
    "telnet": NetworkTool("beln", "23", operands="host port"),
    "ping": NetworkTool("cFiIlmMpQsStTwW", operands="hosts"),
    "psql pg_dump pg_restore pg_isready": NetworkTool("cdfFhLopPRTUv", "5432", _PORT, _HOST),
    "mysql mariadb mysqldump": NetworkTool("DehpPSu", "3306", ("-P", "--port"), _HOST),
    "redis-cli": NetworkTool("adhinprsu", "6379", _PORT, _HOST),
    "mongosh mongo": NetworkTool("fpu", "27017", ("--port",), ("--host",)),
}
CLIENTS = {name: client for names, client in _BY_NAMES.items() for name in names.split()}
