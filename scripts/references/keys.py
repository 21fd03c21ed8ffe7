"""docs/layout-keys.md, from the JSON Schema."""

from collections.abc import Iterator

from cockpit.core.records import Json
from scripts.references import markdown

_INTRODUCTION = """\
Every key of `cockpit.yaml`. [Layouts](layouts.md) has examples. Where a list is wanted, one text
will do. An editor that has the YAML language server completes and checks these keys: see
[`cockpit schema`](commands.md#schema)."""
_TITLES = {
    "Layout": "The top level",
    "Tab": "A tab",
    "Pane": "A pane",
    "Model": "A model",
    "Proxy": "The proxy",
    "McpServer": "An MCP server",
}
_KINDS = {
    "string": "text",
    "integer": "number",
    "number": "number",
    "boolean": "`true`, `false`",
    "array": "list",
    "object": "`name: value` pairs",
}


def page(schema: Json) -> str:
    sections = {"Layout": schema, **schema["$defs"]}
    parts = [_INTRODUCTION]
    for name in sorted(sections, key=list(_TITLES).index):
        rows = _rows(sections[name])
        parts += [f"## {_TITLES[name]}", sections[name].get("description", "")]
        parts.append(markdown.table(["Key", "Value", "Meaning"], rows))
    return markdown.page("Layout keys", "cockpit/layout/schema.py", parts)


def _rows(section: Json) -> Iterator[list[str]]:
    required = section.get("required", [])
    for key, value in sorted(section["properties"].items(), key=lambda p: p[0] not in required):
        default = f" Default: `{value['default']}`." if "default" in value else ""
        meaning = "Required. " * (key in required) + value["description"] + default
        yield [f"`{key}`", _kind(value), meaning]


def _kind(value: Json) -> str:
    if choices := value.get("enum") or value.get("examples"):
        return ", ".join(f"`{choice}`" for choice in choices if choice)
    if "$ref" in value:
        title = _TITLES[value["$ref"].rpartition("/")[2]]
        return f"[{title[0].lower()}{title[1:]}](#{title.lower().replace(' ', '-')})"
    if "exclusiveMinimum" in value:
        return "duration"
    kind = _KINDS[value["type"] if isinstance(value["type"], str) else value["type"][0]]
    members = [value.get(key) for key in ("items", "additionalProperties")]
    members += value.get("patternProperties", {}).values()
    inner = next((each for each in members if isinstance(each, dict) and "$ref" in each), None)
    limits = f", {value['minimum']} to {value['maximum']}" if "maximum" in value else ""
    return f"{kind}, each {_kind(inner)}" if inner else kind + limits
