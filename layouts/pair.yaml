# Claude Code on your own login, beside a shell.
tabs:
  - name: pair
    panes:
      - {name: claude, agent: claude, size: 65}
      - {name: shell}
