"""python -m cockpit.agents.chat LOG BELL FOLDER: what a `chat` pane runs."""

import sys
from pathlib import Path

from cockpit.agents.chat.conversation import Conversation
from cockpit.agents.console import serve

log, bell, folder = sys.argv[1:]
conversation = Conversation(Path(folder))
conversation.greet()
serve(conversation.reply, log, bell, {"/clear": conversation.clear})
