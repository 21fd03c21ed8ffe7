"""The top line and the rows. Whatever an agent wrote passes `printable`, and is no markup."""

from rich.text import Text

from cockpit.core.outcomes import trouble
from cockpit.core.records import Pane, Run, Task
from cockpit.core.states import PaneState, StepState, needs_human
from cockpit.core.text import headline, listing, money, printable, span
from cockpit.dashboard.board import Board, Group, Spend, waiting
from cockpit.dashboard.table import Cell, Column
from cockpit.observer.wording import many, rounded

PANE_COLUMNS = [
    Column(""),
    Column("AGENT", needs=90),
    Column("STATE"),
    Column("QUEUE", needs=44, is_figure=True),
    Column("SPENT", needs=64, is_figure=True),
    Column("DOING"),
]
TASK_COLUMNS = [
    Column(""),
    Column("STATE"),
    Column("PANE", needs=56),
    Column("TIME", needs=64, is_figure=True),
    Column("COST", needs=76, is_figure=True),
    Column("TASK"),
]
RUN_COLUMNS = [
    Column(""),
    Column("STATE"),
    Column("FLOW", needs=44),
    Column("STEPS", is_figure=True),
    Column("AT · GOAL"),
]
_CALLING = "black on yellow"
_OF_PANES = {PaneState.IDLE: "green", PaneState.BUSY: "cyan", PaneState.DEAD: "bold red"}
_OF_GROUPS = {
    Group.ATTENTION: "bold red",
    Group.TO_MERGE: "magenta",
    Group.RUNNING: "cyan",
    Group.QUEUED: "",
    Group.ENDED: "dim",
}
_GAUGE = 10


def summary(board: Board, project: str, width: int) -> Text:
    """The top line. What matters least is left out first."""
    needy = board.calls
    counts = [Text(f"{len(of)} {g}", _OF_GROUPS[g]) for g, of in board.groups.items() if of]
    if failed := board.failed_runs:
        counts.insert(0, Text(many(failed, "failed run"), "bold red"))
    if needy:
        counts.insert(0, Text(f" {needy} need{'s' * (needy == 1)} you ", _CALLING))
    if not board.panes:
        state = "is over" if board.is_over else "is not running"
        counts.insert(0, Text(f" Shift {board.shift} {state} ", "reverse"))
    name, dot = Text(printable(project), "bold"), Text.assemble((" · ", "dim"))
    spent, gauge = Text(*_spent(board.spend[None])), _gauge(board.spend[None])
    choices = [([name, *counts], spent + gauge), ([name, *counts], spent)]
    choices += [(counts[:n], spent) for n in range(len(counts), 0, -1)]
    for parts, right in choices:
        if (left := dot.join(parts)).cell_len + right.cell_len + 4 <= width:
            break
    gap = " " * max(width - left.cell_len - right.cell_len - 2, 2)
    return Text.assemble(" ", left, gap, right, no_wrap=True, overflow="ellipsis")


def _pane_style(pane: Pane) -> str:
    return _OF_PANES.get(pane.state, _CALLING if needs_human(pane.state, pane.reason) else "")


def pane_row(pane: Pane, board: Board) -> list[Cell]:
    task, is_needy = board.tasks.get(pane.task or ""), needs_human(pane.state, pane.reason)
    if pane.reason and (pane.state is not PaneState.BUSY or not task):
        doing = _line(pane.reason.partition("\n")[0]), "" if is_needy else "dim"
    else:
        doing = _joined(_line(pane.reason or ""), _line(task.subject) if task else ""), ""
    is_shell = not pane.agent and pane.state is PaneState.IDLE
    return [
        (pane.name, "bold" if is_needy else ""),
        (pane.agent or "", "dim"),
        ("open", "dim") if is_shell else (pane.state, _pane_style(pane)),
        (str(pane.queued or ""), ""),
        _spent(board.spend[pane.name]),
        doing,
    ]


def task_row(task: Task, group: Group, board: Board) -> list[Cell]:
    quiet = "dim" if group is Group.ENDED else ""
    ending = found[0] if (found := trouble(task)) else task.state
    state = group if group is Group.TO_MERGE else task.landed or ending
    return [
        (task.id, "dim"),
        (state, _OF_GROUPS[group]),
        (task.place, quiet),
        (span((task.ended or board.at) - task.started) if task.started else "", "dim"),
        (money(task.cost_usd) if task.cost_usd else "", "dim"),
        (_line(task.subject), quiet),
    ]


def run_row(run: Run, board: Board) -> list[Cell]:
    state: Cell = run.state, "dim" if run.state.final else "cyan"
    if waiting(run):
        state = "waiting", _CALLING
    elif run.state.went_wrong:
        state = run.state, _OF_GROUPS[Group.ATTENTION]
    elif run.id in board.work:
        state = Group.TO_MERGE, _OF_GROUPS[Group.TO_MERGE]
    return [
        (run.id, "dim"),
        state,
        (_line(run.flow), ""),
        (run.progress.partition(";")[0], ""),
        (_joined(_at(run), _line(run.goal)), ""),
    ]


def _at(run: Run) -> str:
    """The steps that it waits for."""
    running = [step for step in run.steps if step.state is StepState.RUNNING and step.target]
    return listing([step.name for step in waiting(run) or running], 2)


def _joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def _line(text: str) -> str:
    return printable(headline(text, 200))


def _spent(spend: Spend) -> Cell:
    if spend.budget is None and not spend.usd:
        return f"{rounded(spend.tokens)} tokens" if spend.tokens else "", "dim"
    usd = spend.usd or 0
    spent = money(usd) + "+" * spend.is_partial
    if spend.budget is None:
        return spent, ""
    style = "bold red" if usd >= spend.budget else "yellow" if usd >= 0.8 * spend.budget else ""
    return f"{spent} of {money(spend.budget)}", style


def _gauge(spend: Spend) -> Text:
    if not spend.budget:
        return Text()
    used = min(round(_GAUGE * (spend.usd or 0) / spend.budget), _GAUGE)
    return Text.assemble(
        " ", ("━" * used, _spent(spend)[1] or "green"), ("─" * (_GAUGE - used), "dim")
    )
