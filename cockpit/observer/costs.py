"""Tokens and money. A price that is not known makes each sum that holds it unknown."""

from collections.abc import Sequence

from cockpit.core.records import Json
from cockpit.ledger import Bill


def spent(bills: Sequence[Bill]) -> Json:
    """The cost is of what went through the proxy. `known_usd` is the part that has a price."""
    costs = [bill.cost_usd for bill in bills if bill.source == "proxy"]
    known = round(sum(filter(None, costs)), 9)
    return {
        "tokens_in": sum(bill.tokens_in for bill in bills),
        "tokens_out": sum(bill.tokens_out for bill in bills),
        "tokens_from": " and ".join(sorted({bill.source for bill in bills})) or None,
        "cost_usd": known if None not in costs and (costs or not bills) else None,
        "known_usd": known,
    }


def by_model(bills: Sequence[Bill]) -> list[Json]:
    """The dearest first."""
    names = dict.fromkeys(bill.model for bill in bills)
    rows = [{"name": n, **spent([bill for bill in bills if bill.model == n])} for n in names]
    return sorted(rows, key=lambda row: -row["known_usd"])


def on_dearest_model(bills: Sequence[Bill], prices: dict[str, tuple[float, float]]) -> Json | None:
    """The proxy's tokens at list price. Those of an agent's own login are in neither sum."""
    used = spent([bill for bill in bills if bill.source == "proxy"])
    if not (prices and used["tokens_from"]):
        return None
    usd, model = max(
        (used["tokens_in"] * token_in + used["tokens_out"] * token_out, name)
        for name, (token_in, token_out) in prices.items()
    )
    return {"model": model, "cost_usd": round(usd, 9)}


def over_time(bills: Sequence[Bill]) -> list[Json]:
    """Each period's cost, as far as it is known."""
    return [
        {"at": bill.at, "model": bill.model, "usd": bill.cost_usd}
        for bill in bills
        if bill.cost_usd
    ]
