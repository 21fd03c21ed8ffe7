"""The one process that decides: start, stop, recovery and the socket."""
