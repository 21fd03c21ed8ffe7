about: From a goal to reviewed work that has been run, on one branch.
options:
  approve: false  # wait for you to approve or edit the plan
branch: true
stand_ins:
  builder: worker
steps:
  preflight:
    run: cockpit doctor --running
  requirements:
    role: requirements
    needs: preflight
    text: |
      {{ goal }}

      In `needs`, list only the further work that this goal calls for: `tests` beyond the builders'
      own, `exploring`, a `security` or `performance` review, `docs`.
    shape:
      type: object
      required: [stories, questions, needs]
      properties:
        stories:
          type: array
          minItems: 1
          items:
            type: object
            required: [title, criteria]
            properties:
              criteria: {type: array, minItems: 1, items: {type: object, required: [given, when, then]}}
        questions: {type: array, items: {type: string}}
        needs: {type: array, items: {enum: [tests, exploring, security, performance, docs]}}
  answers:
    when: requirements.questions
    ask: "{{ requirements.questions }}"
  wanted:
    value: |
      {{ goal }}
      {% for story in requirements.stories %}

      Story: {{ story.title }}
      {% for criterion in story.criteria %}
      - Given {{ criterion.given }}, when {{ criterion.when }}, then {{ criterion.then }}
      {% endfor %}
      {% endfor %}
      {% if answers %}

      {{ requirements.questions | quoted("These questions were open") }}
      {{ answers | quoted("The human's answers, which outrank the stories") }}
      {% endif %}
  built:
    flow: build
    goal: "{{ wanted }}"
    set: {approve: "{{ approve }}"}
  diff:
    needs: built
    run: &diff git diff "$COCKPIT_BASE" HEAD | head -c 200000 | iconv -c -f UTF-8 -t UTF-8 || true
  tests:
    role: tester
    when: "'tests' in requirements.needs"
    expect: review
    text: &change |
      {{ wanted | quoted("What was wanted") }}

      {{ diff | quoted("The change, which your checkout has whole. This is cut after 200 kB") }}
  exploring: {role: explorer, when: "'exploring' in requirements.needs", expect: review, text: *change}
  security: {role: security, when: "'security' in requirements.needs", expect: review, text: *change}
  performance:
    {role: performance, when: "'performance' in requirements.needs", expect: review, text: *change}
  docs: {role: documenter, when: "'docs' in requirements.needs", text: *change}
  reviews:
    needs: docs
    repeat: 3
    until: challenge.approves
    steps:
      objections:
        value: |
          {% for review in ([earlier[-1].challenge] if earlier else [tests, exploring, security, performance]) %}
          {% if review and not review.approves %}
          {{ review.text }}
          {% endif %}
          {% endfor %}
      fix:
        role: builder
        when: objections
        writes: ["*", "!/audit/**"]
        text: |
          {{ wanted | quoted("What was wanted, and is built") }}

          {{ objections | quoted("Put right what the reviewers have found") }}
      latest: {run: *diff, needs: fix}
      challenge:
        role: adversary
        expect: review
        text: |
          {{ wanted | quoted("What was wanted") }}
          {% if objections %}

          {{ objections | quoted("This was found earlier, and should be put right") }}
          {% endif %}

          {{ latest | quoted("The change, which your checkout has whole. This is cut after 200 kB") }}
  real_run:
    role: operator
    needs: reviews
    expect: review
    text: "{{ wanted }}"
  checked:
    when: layout.check
    needs: reviews
    optional: true
    run: "exec >&2; {{ layout.check }}"
fails_with: |
  {% if reviews and not run.error and not reviews[-1].challenge.approves %}
  The adversary still objects: {{ reviews[-1].challenge.text | one_line }}
  {% endif %}
  {% if real_run and not real_run.approves %}
  The real run went wrong: {{ real_run.text | one_line }}
  {% endif %}
  {% if layout.check and checked is none %}
  The check does not pass on the branch. Its output: cockpit show {{ run.id }}
  {% endif %}
result: |
  {{ built.result if built }}
  {% if real_run %}

  ## Reviews
  {% for name, review in {"Tests": tests, "Exploring": exploring, "Security": security, "Performance": performance} | items if review %}
  - {{ name }}: {{ "approved" if review.approves else "objections, sent to a builder" }}
  {% endfor %}
  - Adversary, in round {{ reviews | length }}: {{ "approved" if reviews[-1].challenge.approves else "objections" }}
  - Real run: {{ real_run.text | one_line }}
  {% endif %}
