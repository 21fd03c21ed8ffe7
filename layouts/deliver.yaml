# For `cockpit run deliver`: cheap builders, and two panes with tools for the other roles.
# Needs git, aider, Claude Code (logged in) and DEEPSEEK_API_KEY. In a copy, add your `check`.
models:
  cheap: {model: deepseek/deepseek-flash, api_key: os.environ/DEEPSEEK_API_KEY}
test_targets: [localhost]
roles: {builder: [aider, opus], routine: sonnet, hard: opus}
tabs:
  - name: builders
    panes:
      - name: aider
        count: 3
        agent: aider
        model: cheap
        args: [--edit-format, diff]
        worktree: true
        escalate_to: opus
  - name: others
    panes:
      - {name: sonnet, agent: claude, args: [--model, sonnet], worktree: true, escalate_to: opus}
      - {name: opus, agent: claude, args: [--model, opus], worktree: true}
  - name: you
    panes:
      - {name: shell}
      - {name: dash, command: cockpit dash}
