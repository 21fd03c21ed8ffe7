"""Network addresses, as far as `test_targets` tell them apart: by host and port."""

import re
from urllib.parse import urlsplit

ANY_PORT = ":*"
"""Ends an address whose port cannot be told. Any target on its host will do."""

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_USUAL_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443, "ftp": 21, "ssh": 22, "sftp": 22}
_USUAL_PORTS |= {"postgres": 5432, "postgresql": 5432, "mysql": 3306, "redis": 6379}
_USUAL_PORTS |= {"mongodb": 27017, "amqp": 5672, "mqtt": 1883}


def host_and_port(address: str) -> tuple[str, int | None]:
    """Of `host`, `host:port` or a URL. The port is None unless it is written out."""
    parts = urlsplit(address if "://" in address else f"//{address}")
    host = (parts.hostname or "").removesuffix(".")
    # Clients disagree on whether a backslash ends the host.
    if "\\" in parts.netloc or not re.fullmatch(r"\w[\w.-]*|[\da-f.]*:[\da-f:.]+", host):
        raise ValueError(f"{address} names no host")
    return "localhost" if host in _THIS_MACHINE else host, parts.port


def is_among(address: str, targets: list[str]) -> bool:
    """A target without a port has them all."""
    try:
        host, port = host_and_port(address.removesuffix(ANY_PORT))
    except ValueError:
        return False
    if address.endswith(ANY_PORT):
        return any(host_and_port(target)[0] == host for target in targets)
    if port is None:
        port = _USUAL_PORTS.get(address.partition("://")[0].lower())
    return any(host_and_port(target) in ((host, None), (host, port)) for target in targets)
