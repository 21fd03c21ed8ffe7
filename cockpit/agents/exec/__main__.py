"""python -m cockpit.agents.exec LOG BELL BRIEFING COMMAND...: what an `exec` pane runs."""

import math
import os
import selectors
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cockpit.agents.console import serve
from cockpit.core.records import Json

_LONGEST_ANSWER = 16 << 20
_ERROR_BYTES = 2000
_EXIT_SECONDS = 0.5


def run(command: list[str], text: str) -> Json:
    with tempfile.TemporaryFile() as task:
        task.write(text.encode())
        task.seek(0)
        try:
            process = subprocess.Popen(
                command, stdin=task, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )
        except OSError as error:
            return {"error": f"cannot run {command[0]}: {error.strerror}", "printed": ""}
    with process:
        try:
            stdout, stderr = _show_and_keep(process)
        except KeyboardInterrupt:
            _show_and_keep(process)  # it got the Ctrl-C too; the task is not over until it is
            raise
    if len(stdout) > _LONGEST_ANSWER:
        return {"error": f"{command[0]} printed over the limit of 16 MiB", "printed": ""}
    if process.returncode == 0:
        return {"answer": stdout.decode(errors="replace").removesuffix("\n")}
    ends = (stream[-_ERROR_BYTES:].decode(errors="replace").strip() for stream in (stdout, stderr))
    printed = "\n".join(filter(None, ends))
    return {
        "error": f"{command[0]} exited with {process.returncode}: {printed}",
        "printed": printed,
    }


def _show_and_keep(process: subprocess.Popen[bytes]) -> tuple[bytearray, bytearray]:
    kept = bytearray(), bytearray()
    with selectors.DefaultSelector() as pipes:
        for pipe, store in zip((process.stdout, process.stderr), kept, strict=True):
            assert pipe
            pipes.register(pipe, selectors.EVENT_READ, store)
        # A server that it leaves running may hold the pipes open, and write to them, for ever.
        deadline = math.inf
        while pipes.get_map() and time.monotonic() < deadline:
            if deadline == math.inf and process.poll() is not None:
                deadline = time.monotonic() + _EXIT_SECONDS
            for key, _ in pipes.select(_EXIT_SECONDS):
                if not (data := os.read(key.fd, 65536)):
                    pipes.unregister(key.fileobj)
                sys.stdout.buffer.write(data)
                sys.stdout.flush()
                key.data.extend(data)
                del key.data[: -_LONGEST_ANSWER - 1]
    process.wait()
    return kept


log, bell, briefing_file, *command = sys.argv[1:]
briefing = Path(briefing_file).read_bytes().decode()
opening = f"{briefing}\n\n" if briefing else ""
print(f"Each task runs: {shlex.join(command)}\n")
serve(lambda asked: run(command, opening + asked.prompt), log, bell, {})
