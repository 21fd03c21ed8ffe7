about: Research, analyse, write and criticise, each stage building on the last.
steps:
  research:
    role: researcher
    text: "{{ goal }}"
  analysis:
    role: analyst
    text: |
      The goal: {{ goal }}

      {{ research | quoted("The research") }}
  draft:
    role: writer
    text: |
      The goal: {{ goal }}

      {{ analysis | quoted("The analysis") }}
  critique:
    role: critic
    text: |
      The goal: {{ goal }}

      {{ draft | quoted("The text") }}
result: |
  {{ draft }}

  ## Critique
  {{ critique }}
