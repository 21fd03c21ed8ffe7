# The full cockpit: cheap workers, a premium agent, research, and an orchestrator.
# Needs git, aider, Claude Code (logged in) and DEEPSEEK_API_KEY. In a copy, add your `check`.
models:
  cheap: {model: deepseek/deepseek-flash, api_key: os.environ/DEEPSEEK_API_KEY}
tabs:
  - name: dev
    panes:
      - name: aider
        count: 4
        agent: aider
        model: cheap
        args: [--edit-format, diff]
        worktree: true
        escalate_to: opus
  - name: premium
    panes:
      - {name: opus, agent: claude, args: [--model, opus], worktree: true}
  - name: research
    panes:
      - {name: scout, agent: claude, args: [--model, sonnet], writes: [], size: 60}
      - {name: shell}
  - name: orchestrator
    panes:
      - {name: lead, agent: claude, role: orchestrator}
      - {name: dash, command: cockpit dash, size: 45}
