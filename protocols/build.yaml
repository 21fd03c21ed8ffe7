about: An architect decides, a planner splits the work, and builders do the stories in parallel.
options:
  approve: false  # wait for you to approve or edit the plan
  stagger: 0.0    # seconds between the first starts, so that later ones may get findings
stand_ins:
  planner: architect
  builder: worker
steps:
  decisions:
    role: architect
    text: |
      Read the code, and make the decisions for this goal:

      {{ goal }}
  plan:
    role: planner
    expect: plan
    text: |
      {{ decisions | quoted("The architect's decisions, which are authoritative") }}

      Plan the stories for this goal:

      {{ goal }}
  approved:
    when: approve
    approve: "{{ plan }}"
    expect: plan
  built:
    stories:
      plan: approved or plan
      stagger: stagger
      never: [/audit/bugs.json, /audit/run.sh, /audit/tests/**, /audit/findings/**]
      specialities: [backend, frontend, database, ci, full-slice]
      build: |
        {{ decisions | quoted("The architect's decisions, which are authoritative") }}

        Build the story {{ story.id }}: {{ story.title }}
        {{ story.text }}

        It is done when:
        {% for criterion in story.criteria %}
        - {{ criterion }}
        {% endfor %}

        You may write only: {{ (story.files + story.shares) | join(", ") }}

        {{ goal | quoted("It is one part of this goal") }}
        {% if findings %}

        {{ findings | quoted("What other builders have found") }}
        {% endif %}
      review: |
        {{ decisions | quoted("The architect's decisions, which are authoritative") }}

        Review the story {{ story.id }}: {{ story.title }}
        {{ story.text }}

        It must follow the decisions, and meet these:
        {% for criterion in story.criteria %}
        - {{ criterion }}
        {% endfor %}

        {% if open_points %}
        {{ open_points | quoted("Its builder says that this is left open") }}
        {% endif %}
        {{ diff | quoted("Its diff") }}
      replan: |
        {{ decisions | quoted("The architect's decisions, which are authoritative") }}

        {{ story | quoted("This story has failed, and its work is dropped") }}
        {{ failure | quoted("Why") }}

        Plan the stories that replace it: split it, or put a prerequisite before it. They may need
        only each other. They start from all that is merged, and must not repeat these:
        {% for other in stories %}
        - {{ other.id }}: {{ other.title }}
        {% endfor %}

        {{ goal | quoted("The goal") }}
result: |
  # {{ goal.splitlines()[0] }}

  ## Decisions
  {{ decisions }}

  ## Stories
  {% for story in built.stories %}
  - {{ story.id }}: {{ story.title }}: {{ story.state }}
    {%- if story.verdict in ("partial", "unverified") %} ({{ story.verdict }}){% endif %}
    {%- if story.builders %}, by {{ story.builders | join(" and ") }}{% endif %}
    {%- if story.sent_back %}, sent back {{ story.sent_back }}×{% endif %}

    {% if story.error %}
    Error: {{ story.error | one_line }}
    {% elif story.evidence %}
    The builder's evidence: {{ story.evidence | one_line }}
    {% endif %}
    {% if story.open_points and not story.error %}
    Left open: {{ story.open_points | one_line }}
    {% endif %}
  {% endfor %}
  {% set merged = built.stories | selectattr("state", "eq", "merged") | list %}

  ## Check
  {% if not merged %}
  No story was merged.
  {% elif built.check_failure %}
  {{ built.check_failure }}
  {% elif built.checks %}
  `{{ built.checks | join("`, `") }}` passed on the whole branch.
  {% else %}
  The layout has no check, so this work is unverified.
  {% endif %}

  ## Cost and time
  Cost: {{ "unknown" if run.cost_usd is none else "$%.4f" % run.cost_usd }}
  Speed-up: {{ "%.1f" % built.speed_up }}× ({{ built.story_seconds | span }} of stories in {{ built.wall_seconds | span }})
  {% if merged %}

  The work is on {{ built.branch }}: cockpit diff {{ run.id }}, cockpit merge {{ run.id }}
  {% endif %}
