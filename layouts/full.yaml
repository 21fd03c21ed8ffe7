# The full cockpit: cheap workers, a premium agent, research, and an orchestrator.
# Needs aider, Claude Code (logged in) and DEEPSEEK_API_KEY.
models:
  cheap: {model: deepseek/deepseek-chat, api_key: os.environ/DEEPSEEK_API_KEY}
tabs:
  - name: dev
    panes:
      - {name: aider, count: 4, agent: aider, model: cheap, args: [--edit-format, diff]}
  - name: premium
    panes:
      - {name: opus, agent: claude, args: [--model, opus]}
  - name: research
    panes:
      - {name: scout, agent: claude, args: [--model, sonnet], size: 60}
      - {name: shell}
  - name: orchestrator
    panes:
      - {name: lead, agent: claude}
