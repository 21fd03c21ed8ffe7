"""The LiteLLM proxy and the models behind it. No other package knows LiteLLM."""

import sys

# httpx loads its optional command line if it can, which takes over half of its import's time.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
