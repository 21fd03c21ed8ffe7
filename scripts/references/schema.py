"""The layout's JSON Schema, which takes every spelling that the models' validators take."""

from pydantic.json_schema import GenerateJsonSchema

from cockpit.agents import agent_names
from cockpit.core.records import Json
from cockpit.layout.schema import Layout
from cockpit.mux import MUX_NAMES

# By the name of the validator: what else it takes, and converts.
_ALSO = {
    "_text": ["number", "boolean"],
    "_words": ["string"],
    "_seconds": ["string"],
    "_percent": ["string"],
    "_dollars": ["string"],
    "<lambda>": ["null"],  # a variable with no value
}
# pydantic does not translate those that come after a validator.
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum"}


class _AsWritten(GenerateJsonSchema):
    def function_before_schema(self, schema):
        inner = super().function_before_schema(schema)
        validator = schema["function"]["function"].__name__
        if validator == "_one_or_more":
            return _also(inner, _types(inner["items"]))
        return _also(inner, _ALSO.get(validator, []))

    def nullable_schema(self, schema):
        return _also(self.generate_inner(schema["schema"]), ["null"])

    def default_schema(self, schema):
        """A key with no value is as if it were not there."""
        found = _also(super().default_schema(schema), ["null"])
        return {
            _BOUNDS.get(key, key): value
            for key, value in found.items()
            if key != "default" or isinstance(value, str | int)
        }

    def field_title_should_be_set(self, schema):
        return False

    def sort(self, value, parent_key=None):
        return value


def json_schema() -> Json:
    schema = Layout.model_json_schema(schema_generator=_AsWritten)
    # Examples, which an editor offers, and no enum: a package may add an agent.
    schema["$defs"]["Pane"]["properties"]["agent"]["examples"] = agent_names()
    schema["properties"]["mux"]["examples"] = list(MUX_NAMES)
    return {"$schema": _AsWritten.schema_dialect, **schema}


def _types(schema: Json) -> list[str]:
    return [schema["type"]] if isinstance(schema["type"], str) else schema["type"]


def _also(schema: Json, types: list[str]) -> Json:
    if not types or "type" not in schema:
        return schema
    empty = {"enum": [*schema["enum"], None]} if "enum" in schema and "null" in types else {}
    return schema | empty | {"type": list(dict.fromkeys([*_types(schema), *types]))}
