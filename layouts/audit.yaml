# For `cockpit run audit`, and enough for `deliver` and `release`: three panes share all the roles.
# Needs git and Claude Code (logged in). In a copy, add your `check`, and what the panes may `allow`.
test_targets: [localhost]
tabs:
  - name: team
    panes:
      - name: sonnet
        count: 2
        agent: claude
        args: [--model, sonnet]
        worktree: true
        allow: &audit [cockpit audit test]
        escalate_to: opus
      - {name: opus, agent: claude, args: [--model, opus], worktree: true, allow: *audit}
  - name: you
    panes:
      - {name: shell}
      - {name: dash, command: cockpit dash}
