# Three accounts of one CLI as the pool `research`. When one reaches its usage limit, its task
# goes to the next. Log each in once, for example: GEMINI_CLI_HOME=~/.gemini-work gemini
tabs:
  - name: research
    panes:
      - &account
        name: work
        pool: research
        agent: exec
        command: gemini
        env: {GEMINI_CLI_HOME: ~/.gemini-work}
        limited: [RESOURCE_EXHAUSTED, Quota exceeded, exhausted your]
        blocked: Please set an Auth method
      - {<<: *account, name: personal, env: {GEMINI_CLI_HOME: ~/.gemini-personal}}
      - {<<: *account, name: spare, env: {GEMINI_CLI_HOME: ~/.gemini-spare}}
