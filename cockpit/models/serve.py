"""python -m cockpit.models.serve SOCKET_FD: the proxy's process.

The socket is already listening, so a request that comes while LiteLLM loads simply waits.
"""

import gc
import os
import socket
import sys

import uvicorn

if folder := os.environ["COCKPIT_PROXY_FOLDER"]:  # a user's config may name modules beside it
    os.chdir(folder)
    sys.path.append(folder)

config = uvicorn.Config(
    "litellm.proxy.proxy_server:app",
    log_level="warning",
    access_log=False,
    timeout_graceful_shutdown=1,
)
gc.disable()  # while loading, it finds nothing and takes a tenth of the time
config.load()
gc.freeze()
gc.enable()
uvicorn.Server(config).run(sockets=[socket.socket(fileno=int(sys.argv[1]))])
