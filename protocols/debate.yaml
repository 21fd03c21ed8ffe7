about: Two sides argue a motion, for some rounds.
options:
  rounds: 3
steps:
  debate:
    repeat: rounds
    steps:
      pro:
        role: pro
        text: |
          The motion: {{ goal }}
          {% for said in earlier %}

          {{ said.pro | quoted("You, in round %d" % loop.index) }}
          {{ said.con | quoted("Against, in round %d" % loop.index) }}
          {% endfor %}

          This is round {{ round }} of {{ rounds }}.
      con:
        role: con
        text: |
          The motion: {{ goal }}
          {% for said in earlier %}

          {{ said.pro | quoted("For, in round %d" % loop.index) }}
          {{ said.con | quoted("You, in round %d" % loop.index) }}
          {% endfor %}

          {{ pro | quoted("For, in this round") }}

          This is round {{ round }} of {{ rounds }}.
result: |
  {% for said in debate %}
  ## Round {{ loop.index }}: for
  {{ said.pro }}

  ## Round {{ loop.index }}: against
  {{ said.con }}

  {% endfor %}
