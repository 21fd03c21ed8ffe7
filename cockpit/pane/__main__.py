"""python -m cockpit.pane SOCKET BELL"""

import sys

from cockpit.pane.host import Host

Host(*sys.argv[1:]).run()
