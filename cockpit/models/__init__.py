"""The LiteLLM proxy and the models behind it. No other package knows LiteLLM."""
