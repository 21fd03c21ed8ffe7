"""python -m cockpit.pane CACHE SOCKET BELL"""

import gc
import sys

gc.disable()  # among modules it finds nothing, and it would unshare the session leader's pages
from cockpit.pane.host import Host  # noqa: E402

gc.freeze()
gc.enable()
Host(*sys.argv[1:]).run()
