"""For each real agent, what a test must know to run it."""

from tests.harness.agents.aider import AiderKit
from tests.harness.agents.claude import ClaudeKit

AIDER, CLAUDE = AiderKit(), ClaudeKit()
KITS = [AIDER, CLAUDE]
