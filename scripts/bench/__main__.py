"""Times cockpit beside its floor, in one run: python -m scripts.bench [--rounds 11] [PART...]"""

import argparse
import os
import platform
import tempfile

from scripts.bench.agents import AGENTS
from scripts.bench.branches import branches, large_branches
from scripts.bench.dashboard import dashboard, dashboard_actions
from scripts.bench.faces import faces
from scripts.bench.flows import graphs, stories
from scripts.bench.hooks import hooks
from scripts.bench.ledger import ledger, old_ledger
from scripts.bench.own import commands
from scripts.bench.panes import many_panes, panes
from scripts.bench.peer import peer
from scripts.bench.pool import pool
from scripts.bench.proxy import plugin, proxy
from scripts.bench.relay import echo, flood
from scripts.bench.report import growth, report
from scripts.bench.starts import proxy_start, starts
from scripts.bench.steering import audit, steering
from scripts.bench.timing import line

SECTIONS = {
    "Round trips": [*AGENTS, peer],
    "Commands": [commands, faces, steering, audit, dashboard, dashboard_actions],
    "Starting and stopping": [starts, proxy_start],
    "Hooks and branches": [hooks, branches, large_branches],
    "The host": [echo, flood, panes],
    "Scale": [many_panes, pool, ledger, old_ledger, report, growth],
    "Models": [plugin, proxy],
    "Flows": [stories, graphs],
}
PARTS = [part.__name__ for parts in SECTIONS.values() for part in parts]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=11)
parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all")
chosen = parser.parse_args()
if unknown := set(chosen.parts) - set(PARTS):
    parser.error(f"there is no part {', '.join(unknown)}")
print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
print("| Work | Cockpit | Beside | Ratio | Target |\n|---|---|---|---|---|")
with tempfile.TemporaryDirectory() as os.environ["COCKPIT_HOME"]:
    for title, parts in SECTIONS.items():
        if wanted := [part for part in parts if part.__name__ in (chosen.parts or PARTS)]:
            line(f"**{title}**")
        for part in wanted:
            part(chosen.rounds)
