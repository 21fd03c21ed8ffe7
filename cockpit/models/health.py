"""One real request to each model, all at once."""

import asyncio
import time
from collections.abc import Iterable

import httpx

from cockpit.core.records import HUMAN, Json
from cockpit.models.config import HEALTH_SECONDS
from cockpit.models.proxy import Access


async def probe_models(access: Access, names: Iterable[str]) -> list[Json]:
    async with httpx.AsyncClient(
        base_url=access.url,
        headers={"Authorization": f"Bearer {access.keys[HUMAN]}"},
        timeout=HEALTH_SECONDS + 2,
        trust_env=False,
    ) as proxy:
        return await asyncio.gather(*(_probe(proxy, name) for name in names))


async def _probe(proxy: httpx.AsyncClient, name: str) -> Json:
    began = time.monotonic()
    try:
        found = (await proxy.get("/health", params={"model_id": name})).json()
    except (httpx.HTTPError, ValueError) as failure:
        found = {"unhealthy_endpoints": [{"error": f"the proxy gave no answer: {failure!r}"}]}
    healthy = bool(found.get("healthy_endpoints"))
    error = str((found.get("unhealthy_endpoints") or [{}])[0].get("error", found))
    return {
        "name": name,
        "healthy": healthy,
        "error": None if healthy else error.partition("\nstack trace:")[0].strip(),
        "seconds": round(time.monotonic() - began, 3),
    }
