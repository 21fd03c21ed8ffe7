about: A team that knows only the code and the goal hunts bugs and writes tests.
options:
  mode: [full, hunt, new-suite, extend-suite]
branch: true
data:
  suite: [/tests/, /test/, /spec/, __tests__/, "test_*.py", "*_test.go", "*.test.*", "*.spec.*"]
  surfaces:
    ui: What each control does, and the states of forms and pages. Not how they look, which is presentation's.
    presentation: Layout, wording, formats, languages and screen sizes. Not behaviour (ui), nor assistive use (accessibility).
    accessibility: Keyboard, focus, labels, contrast and screen readers. Not looks in general (presentation).
    api: Each endpoint's input, errors, and fit to its contract. Not who may call it (security), nor paths through several (business).
    protocols: Sockets, queues, mail, files and command lines. Not the request-and-answer API (api).
    security: Who may do what, injection, secrets and sessions. Not input that is merely invalid (api).
    performance: Time and memory as data and load grow. Not failures of what it depends on (resilience).
    resilience: Timeouts, retries, restarts and dependencies that fail. Not slowness while all is well (performance).
    database: Constraints, migrations, transactions and what is really stored. Not the speed of queries (performance).
    business: Long paths through several features, with their rules, sums and states. Not single calls (api) or screens (ui).
    source: "What only reading shows: races, unhandled errors, dead or contradictory code. Not what another surface can show by running."
steps:
  start:
    run: git rev-parse HEAD
  healthy:  # a check that passes now must also pass with the red tests
    when: layout.check
    needs: start
    optional: true
    run: "exec >&2; {{ layout.check }}"
  map:
    role: recon
    needs: start
    text: |
      {{ goal | quoted("The application is meant to do this") }}

      Test targets: {{ layout.test_targets | join(", ") or "none; use only the code" }}
  grid:
    role: strategist
    text: |
      {{ goal | quoted("The application is meant to do this") }}

      {{ map | quoted("The scout's map") }}

      {{ surfaces | quoted("The surfaces to choose from") }}
    shape:
      type: array
      minItems: 1
      items:
        type: object
        required: [surface, areas]
        properties:
          surface: {type: string}
          areas: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
    objection: |
      {% for surface, rows in result | groupby("surface") if surface not in surfaces or rows[1:] %}
      {{ surface }} is no surface, or is listed twice.
      {% endfor %}
  brief:
    value: |
      {{ goal | quoted("The application is meant to do this") }}

      {{ map | quoted("The scout's map") }}

      Test targets: {{ layout.test_targets | join(", ") or "none; use only the code" }}
  script:
    role: test-author
    check: cockpit audit failing
    text: |
      {{ brief }}

      Write audit/run.sh, or make sure that it works. It runs the tests in audit/tests/, which may
      be empty, with the project's own test framework if it has one.
      {% if mode == "extend-suite" %}
      It also runs the project's own suite. Add no second framework.
      {% endif %}
  failing:  # no author is held to these, and the gate names them
    needs: script
    run: cockpit audit failing
    timeout: 30m
  hunts:
    role: hunter
    when: mode in ("full", "hunt")
    each: grid
    most: 11
    check: false
    text: |
      {{ brief }}

      Hunt on the surface {{ item.surface }}. {{ surfaces[item.surface] }}
      {{ item.areas | quoted("Its areas") }}
      audit/bugs.json, if it is there, has the bugs that are known.
    shape: &cells
      type: array
      items:
        type: object
        required: [area, state, note]
        properties:
          state: {enum: [covered, skipped]}
          note: {type: string, pattern: \S, description: "What you did, or why you skipped it"}
    objection: &every_cell |
      {% for area in item.areas if area not in result | map(attribute="area") %}
      The area "{{ area }}" is neither covered nor skipped.
      {% endfor %}
  baseline:
    role: test-author
    when: mode != "hunt"
    each: grid
    most: 11
    writes: &tests [/audit/run.sh, /audit/tests/, "{{ suite if mode == 'extend-suite' }}"]
    check: cockpit audit test --but "$FAILING"
    env: {FAILING: "{{ failing }}"}
    text: |
      {{ brief }}

      Write baseline tests, which pass, for the main paths of the surface {{ item.surface }}.
      {{ surfaces[item.surface] }}
      {{ item.areas | quoted("Its areas") }}
      {% if mode == "extend-suite" %}
      Add them to the project's own suite, in its style, where it has gaps.
      {% else %}
      Put them in audit/tests/, in a file named after the surface.
      {% endif %}
      Skip an area in which the application is wrong, and say so.
    shape: *cells
    objection: *every_cell
  findings:
    when: mode in ("full", "hunt")
    needs: hunts
    run: cockpit audit findings
    expect: json
  triaged:
    role: triage
    when: findings and findings.new
    text: |
      {{ goal | quoted("The application is meant to do this") }}
      {% for name, finding in findings.new | items %}

      {{ finding | quoted("The finding " ~ name) }}
      {% endfor %}

      {{ findings.bugs | quoted("Known bugs. For a finding of one of these, give its id as same_as") }}
    shape:
      type: object
      required: [bugs, rejected]
      properties:
        bugs:
          type: array
          items:
            type: object
            required: [title, severity, detail, findings]
            properties:
              title: {type: string}
              severity: {enum: [critical, high, medium, low]}
              detail: {type: string, description: "How to show it, and what should happen"}
              findings: {type: array, minItems: 1, items: {type: string}}
              same_as: {type: [string, "null"]}
        rejected:
          type: array
          items:
            type: object
            required: [finding, reason]
            properties: {finding: {type: string}, reason: {type: string}}
    objection: |
      {% set placed = result.bugs | sum("findings", []) + result.rejected | map(attribute="finding") | list %}
      {% for name in (placed + findings.new | list) | unique(true) if name not in findings.new or placed.count(name) != 1 %}
      {{ name }} is no new finding, or is not in exactly one place.
      {% endfor %}
      {% for bug in result.bugs if bug.get("same_as") and bug.same_as not in findings.bugs | map(attribute="id") %}
      {{ bug.same_as }} is no known bug.
      {% endfor %}
  ledger:
    when: triaged
    run: cockpit audit record
    stdin: "{{ triaged | tojson }}"
    writes: audit/bugs.json
    expect: json
  red_tests:
    role: test-author
    when: mode in ("full", "hunt")
    each: (ledger or findings).bugs | rejectattr("was_red")
    optional: true  # the gate names a bug that is left without its test
    check: |
      cockpit audit test "$BUG" --red --but "$FAILING" && if [ "$HEALTHY" ]; then
      {{ layout.check or "true" }}
      fi
    env: {BUG: "{{ item.id }}", FAILING: "{{ failing }}", HEALTHY: "{{ 1 if healthy is not none }}"}
    text: |
      {{ goal | quoted("The application is meant to do this") }}

      {{ (item.title ~ "\n" ~ item.detail) | quoted("The bug " ~ item.id) }}

      Write one test that asserts the right behaviour, and so fails by its assertion until the bug is
      fixed. Its name must have bug_{{ item.id[1:] }} in it. Put it in a file of its own in
      audit/tests/, which audit/run.sh runs and the project's own test command does not: give the
      file a name that that command passes over.
  reviews:
    needs: [script, baseline, red_tests]
    repeat: 2
    until: review.approves
    steps:
      mended:
        role: test-author
        when: earlier
        writes: *tests
        check: cockpit audit test --but "$FAILING"
        env: {FAILING: "{{ failing }}"}
        text: '{{ earlier[-1].review.text | quoted("Put right what the reviewer of the tests has found") }}'
      tests:
        needs: mended
        run: >-
          git diff "$START" HEAD -- . ':!audit/findings' ':!audit/*.json'
          | head -c 200000 | iconv -c -f UTF-8 -t UTF-8 || true
        env: {START: "{{ start }}"}
      review:
        role: test-reviewer
        expect: review
        text: '{{ tests | quoted("The tests, which your checkout has whole. This is cut after 200 kB") }}'
  coverage:
    run: mkdir -p audit && cat >audit/coverage.json
    writes: audit/coverage.json
    stdin: |
      {% set cells = namespace(all=[]) %}
      {% for by, answers in {"a hunter": hunts, "tests": baseline} | items if answers %}
      {% for row in grid %}
      {% for cell in answers[loop.index0] %}
      {% set cells.all = cells.all + [dict(surface=row.surface, by=by, area=cell.area | redacted, state=cell.state, note=cell.note | redacted)] %}
      {% endfor %}
      {% endfor %}
      {% endfor %}
      {{ cells.all | tojson(2) }}
  gate:
    needs: [reviews, coverage]
    run: cockpit audit check --json {{ "--needs-baseline" if mode != "hunt" }} || true
    writes: [audit/bugs.json, audit/REPORT.md]
    timeout: 30m
    shape: {required: [gaps, serious, report]}
fails_with: |
  {{ gate.gaps if gate }}
  {% if reviews and not run.error and not reviews[-1].review.approves %}
  The reviewer of the tests still objects: {{ reviews[-1].review.text | one_line }}
  {% endif %}
result: |
  {% if gate %}
  {{ gate.report }}
  The findings, tests and ledger are on a branch: cockpit diff {{ run.id }}, cockpit merge {{ run.id }}
  {% endif %}
