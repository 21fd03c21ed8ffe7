"""Where aider looks for a model and a key. It has no MCP servers."""

import re
from contextlib import suppress

import yaml
from dotenv.parser import parse_stream

from cockpit.agents.checkup import Checkup

# With one of these it picks a model by itself.
_KEY = re.compile(r"(OPENROUTER|ANTHROPIC|DEEPSEEK|OPENAI|GEMINI)_API_KEY|VERTEXAI_PROJECT")
# An option that may name a model or a key, or a file that does. Some models are options themselves.
_CHOICE = re.compile(
    r"model|key|env|config|^-c|opus|sonnet|haiku|deepseek|mini|o1|turbo|(\b|_)(4o?|3)\b", re.I
)


class AiderCheckup(Checkup):
    title = "aider"
    tested = "0.86.2"
    install = "uv tool install --force --python python3.12 --with pip aider-chat@{}"
    log_in = "aider --no-git --exit"  # offers OpenRouter's login, and keeps the key

    def read_settings(self) -> None:
        folders = () if self.has_flag("--config", "-c") else (self.home, self.root, self.cwd)
        self._options = [str(o) for f in folders for o in self.read(f / ".aider.conf.yml", _yaml)]

    def is_logged_out(self) -> bool:
        """Which key a chosen model needs is known only to aider's own LiteLLM."""
        variables = [name for name, value in self.env.items() if value]
        files = [folder / ".env" for folder in (self.home, self.root, self.cwd)]
        for file in (self.home / ".aider/oauth-keys.env", *files):
            with suppress(OSError):
                if file.is_fifo():  # a password manager's, which would ask the human
                    return False
                with file.open(errors="replace") as lines:
                    variables += [
                        line.key for line in parse_stream(lines) if line.key and line.value
                    ]
        options = [*self._options, *self.args, *(v for v in variables if v.startswith("AIDER_"))]
        return not any(map(_KEY.fullmatch, variables)) and not any(map(_CHOICE.search, options))


def _yaml(text: str) -> object:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        # Its message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        raise ValueError("not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None


CHECKUP = AiderCheckup
