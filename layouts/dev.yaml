# Four aiders on a cheap model, and a shell. Needs git, aider and DEEPSEEK_API_KEY.
models:
  cheap: {model: deepseek/deepseek-flash, api_key: os.environ/DEEPSEEK_API_KEY}
tabs:
  - name: dev
    panes:
      - {name: aider, count: 4, agent: aider, model: cheap, args: [--edit-format, diff], worktree: true}
  - name: shell
    panes:
      - {name: shell}
      - {name: dash, command: cockpit dash}
