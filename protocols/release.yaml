about: One team delivers, the other audits, serious bugs go back, and code says GO or NO-GO.
options:
  mode: [full, hunt]
  rounds: 2       # of fixing
  approve: false  # wait for you to approve or edit the plan
branch: true
steps:
  delivered:
    flow: deliver
    set: {approve: "{{ approve }}"}
  audited:
    flow: audit  # it gets the goal and the branch, and nothing else
    needs: delivered
    set: {mode: "{{ mode }}"}
  fixing:
    when: audited.gate.serious
    repeat: rounds
    until: not gate.serious
    steps:
      fixes:
        role: builder
        each: (earlier[-1] if earlier else audited).gate.serious | selectattr("was_red")
        optional: true  # the gate names a bug that is left
        writes: ["*", "!/audit/**"]
        check: |
          cockpit audit test "$BUG" --but "$FAILING" && if [ "$HEALTHY" ]; then
          {{ layout.check or "true" }}
          fi
        env:
          BUG: "{{ item.id }}"
          FAILING: "{{ audited.failing }}"
          HEALTHY: "{{ 1 if audited.healthy is not none }}"
        text: |
          {{ delivered.wanted | quoted("The application is meant to do this") }}

          {{ (item.title ~ "\n" ~ item.detail) | quoted("Fix the bug " ~ item.id) }}

          Its test, which has bug_{{ item.id[1:] }} in its name, must turn green. You may not change it.
      gate:
        needs: fixes
        run: cockpit audit check --json {{ "--needs-baseline" if mode != "hunt" }} || true
        writes: [audit/bugs.json, audit/REPORT.md]
        timeout: 30m
        shape: {required: [gaps, serious, report]}
  checked:
    when: layout.check
    needs: fixing
    optional: true
    run: "exec >&2; {{ layout.check }}"
  reasons:
    value: |
      {% set gate = (fixing[-1] if fixing else audited).gate %}
      {% for reason in (delivered.failure ~ "\n" ~ audited.failure).splitlines() | select | reject("in", audited.gate.gaps | join("\n")) %}
      - {{ reason }}
      {% endfor %}
      {% for gap in gate.gaps %}
      - {{ gap | one_line }}
      {% endfor %}
      {% for bug in gate.serious %}
      - {{ bug.id }} ({{ bug.severity }}) is open: {{ bug.title | one_line }}
      {% endfor %}
      {% if layout.check and checked is none %}
      - The check does not pass on the final branch. Its output: cockpit show {{ run.id }}
      {% endif %}
fails_with: "{{ 'NO-GO' if reasons }}"
result: |
  {% if run.error %}
  # NO-GO

  - The run did not get to its end: {{ run.error | one_line }}
  {% else %}
  # {{ "NO-GO" if reasons else "GO" }}

  {% if reasons %}
  {{ reasons }}
  {% else %}
  - The adversary and the real run approved.
  - {{ "The check passes." if layout.check else "The layout has no check." }}
  - The audit has no gap, and no serious bug is open.
  - Cells of its grid that were skipped, each with a reason: {{ audited.gate.skipped }}.
  {% endif %}

  {{ delivered.result }}

  {{ (fixing[-1] if fixing else audited).gate.report }}
  {% endif %}
  Cost of both teams: {{ "unknown" if run.cost_usd is none else "$%.4f" % run.cost_usd }}
