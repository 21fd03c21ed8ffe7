"""Times cockpit beside its floor, in one run: python -m scripts.bench [--rounds 30] [PART...]"""

import argparse
import os
import platform
import tempfile

from scripts.bench.agents import AGENTS
from scripts.bench.branches import branches, large_branches
from scripts.bench.dashboard import dashboard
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

PARTS = AGENTS | {
    part.__name__: part for part in (commands, branches, stories, graphs, proxy, report)
}
PARTS |= {part.__name__: part for part in (starts, proxy_start, echo, flood, panes, many_panes)}
PARTS |= {part.__name__: part for part in (peer, plugin, large_branches, hooks, dashboard)}
PARTS |= {part.__name__: part for part in (pool, ledger, old_ledger, growth)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=30)
parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all")
chosen = parser.parse_args()
print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
print("| Work | Cockpit | Beside | Ratio | Target |\n|---|---|---|---|---|")
with tempfile.TemporaryDirectory() as os.environ["COCKPIT_HOME"]:
    for name in chosen.parts or PARTS:
        PARTS[name](chosen.rounds)
