# All on this machine, with no key: aider and a second opinion on one Ollama model.
# Needs aider and Ollama. Cockpit starts Ollama, and offers to pull the model (9 GB).
models:
  local: {model: "ollama_chat/qwen2.5-coder:14b", num_ctx: 32768}
tabs:
  - name: dev
    panes:
      - {name: aider, agent: aider, model: local}
      - {name: reviewer, agent: chat, model: local, role: reviewer}
  - name: shell
    panes:
      - {name: shell}
