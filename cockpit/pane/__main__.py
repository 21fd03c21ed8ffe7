"""python -m cockpit.pane CACHE SOCKET BELL"""

import sys

from cockpit.pane.host import Host

Host(*sys.argv[1:]).run()
