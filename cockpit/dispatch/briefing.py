"""What an agent is told once, in its system prompt: its role, the team and the rules."""

from cockpit.agents import adapter_of
from cockpit.core import claim
from cockpit.core.plan import PanePlan, Plan
from cockpit.core.text import listing
from cockpit.dispatch import prompts
from cockpit.gate.keeper import confinement
from cockpit.models.catalog import Catalog

_COMMANDS = """\
## Commands
Use the `cockpit` tools if you have them. They are also these shell commands:
cockpit send TARGET "TEXT"     give a task to a pane or pool; prints its id
  --continue ID                go on with that task's branch and conversation
  --review ID                  add that task's text, answer and diff
cockpit status                 who is idle
cockpit show ID, cockpit diff ID, cockpit cancel ID, cockpit retry ID
cockpit wait ID                only if you cannot go on without it"""
_MERGE = (
    "cockpit merge ID               check it and merge it; `cockpit merge {}` for your own edits"
)


def briefing(pane: PanePlan, plan: Plan) -> str:
    role = pane.role
    if adapter_of(pane).obeys_text and not role.names:
        return ""
    parts = [role.text]
    if role.delegates:
        merging = "The human merges." if plan.merge == "human" else _MERGE.format(pane.name)
        parts += [_roster(pane, plan), f"{_COMMANDS}\n{merging}"]
    if pane.worktree:
        parts.append(_worktree_rules(pane))
    if role.confined:
        parts.append(confinement(plan.test_targets))
    if pane.worktree or pane.recipe.check or pane.escalate_to:
        parts.append(claim.REQUEST)
    return prompts.said_to([pane], "\n\n".join(filter(None, parts)))


def _worktree_rules(pane: PanePlan) -> str:
    lines = [
        "## Your checkout",
        "You work in a git worktree of your own. Stay in it, and do not switch branches. "
        "Cockpit commits your changes when your turn ends.",
    ]
    if pane.recipe.check:
        lines.append(f"It then runs the check, which must pass: {pane.recipe.check}")
    if pane.writes is not None:
        lines.append(
            f"You may change only: {listing(pane.writes, 50) or 'nothing'}. Any other change, "
            "however it is made, is undone and recorded. Reading and running tests are free."
        )
    if pane.role.waivers:
        lines.append(
            'For these reasons alone, first run: cockpit waive REASON --paths PATH --note "WHY"'
        )
        lines += [f"- {reason}: {meaning}" for reason, meaning in pane.role.waivers.items()]
    return "\n".join(lines)


def _roster(lead: PanePlan, plan: Plan) -> str:
    team = [pane for pane in plan.panes if pane.agent and pane.delegable and pane != lead]
    catalog = Catalog(plan)
    prices = {pane.name: catalog.cost(pane.model) for pane in team}
    cheapest = min(filter(None, prices.values()), default=None)
    lines = [f"## Your team\nYou are {lead.name}. A pool's task goes to its first idle member."]
    for pane in team:
        price = prices[pane.name]
        cost = "cost unknown" if pane.model else "its own login"
        if price is not None:
            cost = f"cost {price / cheapest:.3g}x" if price and cheapest else "free"
        facts = [
            f"{pane.agent} on {pane.model}" if pane.model else pane.agent,
            cost,
            pane.pool and f"pool {pane.pool}",
            " and ".join(pane.role.names),
            "own worktree" if pane.worktree else "no worktree",
            pane.escalate_to and f"escalates to {pane.escalate_to}",
        ]
        lines.append(f"- {pane.name}: {', '.join(filter(None, facts))}")
    return "\n".join(lines)
