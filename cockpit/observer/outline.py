"""What each section of the report says."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cockpit.core.records import Json
from cockpit.core.text import headline, money, span
from cockpit.observer import wording
from cockpit.observer.sections import FEW, Outline, Section, Table
from cockpit.observer.summary import HOUSEKEEPING

_MANY = 15
_WIDE = 240


def outline(figures: Json) -> Outline:
    parts = _attention, _narrative, _delegation, _panes, _cost, _reviews, _incidents, _tasks, _trend
    sections = [part(figures) for part in parts]
    return Outline(
        f"Shift {figures['shift']} of {figures['project']}",
        wording.period(figures),
        list(_totals(figures)),
        [section for section in sections if section.lines or section.tables or section.quote],
    )


def _totals(figures: Json) -> Iterator[tuple[str, str, str]]:
    others = {state: count for state, count in figures["counts"].items() if state != "done"}
    yield "Done", wording.done(figures), wording.counted(others)
    kinds = Counter(item["kind"] for item in figures["attention"])
    yield "Needs you", f"{kinds.total():,}" if kinds else "nothing", wording.counted(kinds)
    if figures["tokens_from"]:
        yield "Cost", wording.cost(figures), "; ".join(_beside_the_cost(figures))
    if _has_orchestrator(figures):
        waived = figures["delegation"]["waived"]
        by_itself = f"{waived:,} by the orchestrator itself" if waived else ""
        yield "Delegated", wording.delegated(figures) or "nothing", by_itself


def _beside_the_cost(figures: Json) -> Iterator[str]:
    if dearest := _comparison(figures):
        yield f"about {money(dearest['cost_usd'])} if all on {dearest['model']}"
    unpriced = [model for model in figures["models"] if model["tokens_from"] == "agent"]
    if tokens := sum(model["tokens_in"] + model["tokens_out"] for model in unpriced):
        yield f"{wording.rounded(tokens)} tokens have no price"


def _comparison(figures: Json) -> Json | None:
    """It says nothing if the dearest model is the only one that was used."""
    dearest: Json | None = figures["on_dearest_model"]
    used = {model["name"] for model in figures["models"] if model["tokens_from"] != "agent"}
    return dearest if dearest and used != {dearest["model"]} else None


def _attention(figures: Json) -> Section:
    """The first of each kind comes before the second of any, so a cut list shows every kind."""
    seen = Counter[str]()
    ranked: list[tuple[int, int, list[str]]] = []
    for item in figures["attention"]:
        seen[item["kind"]] += 1
        what = "\n".join(filter(None, [item["about"], headline(item["what"], _WIDE)]))
        row = [item["kind"], item["task"] or "", item["pane"] or "", what]
        ranked.append((seen[item["kind"]], len(ranked), row))
    first = {place for _, place, _ in sorted(ranked)[:FEW]}
    rows = [row for _, _, row in sorted(ranked, key=lambda each: each[1] not in first)]
    table = Table(["state", "task", "pane", "what"], rows)
    return Section("attention", "Needs your attention", tables=[table])


def _narrative(figures: Json) -> Section:
    if not (told := figures["narrative"]):
        return Section("narrative", "")
    mark = f"Written by a model ({told['author']}) at {wording.moment(told['at'])}. Not checked."
    return Section("narrative", "Narrative", [mark], quote=told["text"])


def _has_orchestrator(figures: Json) -> bool:
    return any(pane["duty"] == "delegates" for pane in figures["panes"])


def _delegation(figures: Json) -> Section:
    counts, lines = figures["delegation"], []
    if _has_orchestrator(figures):
        received = f"The orchestrator received {wording.many(counts['received'], 'request')}"
        share = wording.delegated(figures)
        sent = f"{received} and sent {wording.many(counts['delegated'], 'task')}"
        lines.append(f"{sent}: {share} delegated." if share else f"{sent}.")
        times = [pane["idle_while_orchestrator_worked"] for pane in figures["panes"]]
        if idle := [seconds for seconds in times if seconds is not None]:
            workers = wording.many(len(idle), "worker")
            lines.append(f"While it worked, {workers} sat idle for {span(sum(idle))} in all.")
    stops = {
        "denied": "denied call",
        "refused_waivers": "refused waiver",
        "violations": "violation",
    }
    if said := [wording.many(counts[key], noun) for key, noun in stops.items() if counts[key]]:
        lines.append(f"The gate: {', '.join(said)}.")
    rows = [
        ["waived", w["pane"], w["task"] or "", f"{w['reason']}: {w['note']} ({paths})"]
        for w in figures["waivers"]
        for paths in [", ".join(w["paths"])]
    ]
    rows += [[d["kind"], d["pane"], d["task"] or "", d["what"] or ""] for d in figures["denials"]]
    rows = [[*row[:-1], headline(row[-1], 2 * _WIDE)] for row in rows]
    table = Table(["gate", "pane", "task", "what"], rows, max(FEW, min(counts["waived"], _MANY)))
    return Section("delegation", "Delegation", lines, [table])


def _panes(figures: Json) -> Section:
    def row(pane: Json) -> list[str]:
        seconds, left = pane["seconds"], pane["idle_while_orchestrator_worked"]
        return [
            pane["name"],
            f"{pane['done']:,} of {pane['tasks']:,}",
            span(seconds["busy"]),
            span(seconds["idle"]),
            *(span(seconds[state]) if seconds[state] else "" for state in ("blocked", "limited")),
            "" if left is None else span(left),
            *wording.spending(pane),
        ]

    headings = ["pane", "done", "busy", "idle", "blocked", "limited", "left idle"]
    rows = [row(pane) for pane in figures["panes"] if pane["agent"]]
    table = Table([*headings, "cost", "in", "out"], rows, 2 * _MANY)
    legend = ["Left idle: a worker's idle time while the orchestrator was busy."]
    return Section("panes", "Panes", legend if "left idle" in table.headings else [], [table])


def _cost(figures: Json) -> Section:
    lines = []
    if figures["tokens_from"]:
        tokens = f"{figures['tokens_in']:,} tokens in, {figures['tokens_out']:,} out"
        lines.append(f"{tokens}. Cost through the proxy: {wording.cost(figures)}.")
    if dearest := _comparison(figures):
        lines.append(
            f"Estimate for the same tokens on the dearest model, {dearest['model']}: "
            f"{money(dearest['cost_usd'])} at list price, with no cache discount."
        )
    if "agent" in (figures["tokens_from"] or ""):
        lines.append("Tokens that agents counted themselves have no price, and are in no cost.")
    rows = [
        [m["name"], *wording.spending(m), m["tokens_from"] if m["tokens_from"] != "proxy" else ""]
        for m in figures["models"]
    ]
    return Section(
        "cost", "Cost", lines, [Table(["model", "cost", "in", "out", "counted by"], rows)]
    )


def _reviews(figures: Json) -> Section:
    def row(role: Json) -> list[str]:
        remarks = []
        if unclear := role["reviews"] - role["approved"] - role["sent_back"]:
            remarks.append(f"{unclear:,} gave no finding")
        if not role["sent_back"]:
            remarks.append("it never sent work back" if role["reviews"] else "it was not asked")
        back = f"{role['sent_back']:,} of {role['reviews']:,}"
        panes = ", ".join(role["panes"])
        return [role["role"], panes, back, wording.spending(role)[0], "; ".join(remarks)]

    table = Table(["role", "panes", "sent back", "cost", "remark"], [*map(row, figures["reviews"])])
    return Section("reviews", "Reviews", tables=[table])


def _incidents(figures: Json) -> Section:
    rows = [
        [
            wording.moment(each["at"]),
            each["kind"],
            each["pane"] or "",
            headline(each["what"], _WIDE),
        ]
        for each in figures["incidents"]
    ]
    table = Table(["time", "state", "pane", "why"], rows)
    return Section("incidents", "Deaths and limits", tables=[table])


def _tasks(figures: Json) -> Section:
    tasks = [task for task in figures["tasks"] if task["from"] not in HOUSEKEEPING]
    facts = [
        wording.counted(figures["verdicts"]),
        *(wording.many(n, noun) for noun in ("repair", "escalation") if (n := figures[f"{noun}s"])),
    ]
    lines = [f"{said}."] if (said := "; ".join(filter(None, facts))) else []
    if are_many := len(tasks) > _MANY:
        lines.append("Those that took the most repairs, money and time come first.")
        tasks.sort(key=_effort, reverse=True)
    headings = ["task", "pane", "state", "verdict", "work", "busy", "cost", "tokens", "text"]
    table = Table(headings, [*map(_task_row, tasks)], FEW if are_many else _MANY)
    return Section("tasks", "Tasks", lines, [table])


def _effort(task: Json) -> tuple[int, float, float]:
    return task["repairs"] + task["escalations"], task["cost_usd"] or 0, task["seconds"]


def _task_row(task: Json) -> list[str]:
    """Below the task's own text: what its verdict rests on, and what it took."""
    story = [
        task["note"] if task["check_result"] else None,
        task["repairs"] and wording.many(task["repairs"], "repair"),
        task["escalations"] and f"escalated: {' → '.join(task['route'])}",
        task["commits"] and "commits: " + " ".join(commit[:7] for commit in task["commits"]),
    ]
    lines = [
        headline(task["title"] or task["text"]),
        "; ".join(filter(None, story)),
        task["evidence"] and f"Its evidence: {headline(task['evidence'], 160)}",
    ]
    counted = task["tokens_from"] is not None
    return [
        task["id"],
        task["pane"] or task["target"],
        task["state"],
        task["verdict"] or "",
        task["work"] or "",
        span(task["seconds"]) if task["route"] else "",
        money(task["cost_usd"]) if counted else "",
        wording.rounded(task["tokens_in"] + task["tokens_out"]) if counted else "",
        "\n".join(filter(None, lines)),
    ]


def _trend(figures: Json) -> Section:
    shifts = [*figures["earlier"], figures] if figures["earlier"] else []
    return Section("trend", "Trend", tables=[shifts_table(shifts)])


def shifts_table(shifts: Sequence[Json]) -> Table:
    def row(shift: Json) -> list[str]:
        done, cost = shift["counts"].get("done"), shift["cost_usd"]
        return [
            str(shift["shift"]),
            wording.moment(shift["started"], "%Y-%m-%d %H:%M"),
            span(shift["seconds"]),
            shift["state"],
            wording.done(shift),
            str(shift["counts"].get("failed", "")),
            wording.delegated(shift),
            wording.spending(shift)[0],
            money(cost / done) if cost and done else "",
        ]

    headings = ["shift", "began", "took", "state", "done", "failed", "delegated", "cost"]
    return Table([*headings, "per task done"], [*map(row, shifts)])
