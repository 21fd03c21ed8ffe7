"""The supervisor's own log, of its faults. Each record is redacted."""

import logging
import sys
from collections.abc import Callable
from logging.handlers import RotatingFileHandler
from pathlib import Path


def log_to(file: Path, redact: Callable[[str], str]) -> None:
    class Redacting(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return redact(super().format(record))

    handler = RotatingFileHandler(file, maxBytes=1 << 20, backupCount=1, delay=True)
    handler.setFormatter(Redacting("%(asctime)s %(name)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    sys.excepthook = lambda _, error, __: logging.critical("it has ended", exc_info=error)
