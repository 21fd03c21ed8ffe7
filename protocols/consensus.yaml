about: Several answer at the same time; a judge weighs the answers and names the dissent.
steps:
  votes:
    role: voters
    everyone: true
    optional: true
    text: "{{ goal }}"
  judgement:
    role: judge
    text: |
      The question: {{ goal }}
      {% for voter, vote in votes | items %}

      {{ vote | quoted(voter) if vote else voter ~ " gave no answer." }}
      {% endfor %}
