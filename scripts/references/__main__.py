"""Writes the references and the layout's JSON Schema. With --check, names those that are stale."""

import json
import sys
from pathlib import Path

from pydantic import BaseModel

CHECKOUT = Path(__file__).parents[2]


def generated() -> dict[str, str]:
    # Only here, and before the models are imported: reading their source would slow each `up`.
    BaseModel.model_config["use_attribute_docstrings"] = True
    from scripts.references import commands, keys, schema

    layout = schema.json_schema()
    return {
        "cockpit/layout/schema.json": json.dumps(layout, indent=2) + "\n",
        "docs/layout-keys.md": keys.page(layout),
        "docs/commands.md": commands.page(),
    }


def main() -> None:
    files = {CHECKOUT / name: text for name, text in generated().items()}
    stale = [file for file, text in files.items() if not file.exists() or file.read_text() != text]
    if stale and "--check" in sys.argv:
        sys.exit(f"Out of date: {', '.join(file.name for file in stale)}. Run: make docs")
    for file in stale:
        file.write_text(files[file])


main()
