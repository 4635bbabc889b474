"""The version of what is stored, and the JSON files that carry it."""

import json
from pathlib import Path
from typing import Any

from jaxsod.errors import UserError
from jaxsod.files import write_text

# Of run folders and exported models. Every later release must open every earlier version.
FORMAT_VERSION = 2


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps({"format_version": FORMAT_VERSION} | content, indent=2) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        version = int(content["format_version"])
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is missing, damaged or was not written by jaxsod.") from error
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade jaxsod."
        )
    return {key: value for key, value in content.items() if key != "format_version"}
