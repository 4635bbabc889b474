"""Reading configs from files and the command line, and comparing them."""

import contextlib
import dataclasses
import difflib
import functools
import json
import os
import runpy
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import pydantic

from jaxsod import plugins
from jaxsod.config import FREE_FIELDS, Config
from jaxsod.errors import UserError, listing

# A wheel holds the configs inside the package, and a checkout beside it.
_PACKAGE = Path(__file__).parent
_CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def config_names() -> list[str]:
    return sorted(path.stem for path in _CONFIGS.glob("*.py"))


def load_config(name: str | os.PathLike[str]) -> Config:
    """A built-in config by name, or a Python file that defines `config`."""
    path = _CONFIGS / f"{name}.py" if name in config_names() else Path(name).expanduser()
    if path.suffix != ".py" or not path.is_file():
        raise UserError(
            f"There is no config {name!r}. Give a .py file, or one of {', '.join(config_names())}."
        )
    try:
        with contextlib.nullcontext() if path.parent == _CONFIGS else plugins.beside(path.parent):
            config = runpy.run_path(str(path)).get("config")
    except pydantic.ValidationError as error:
        raise _explain(error, str(path)) from error
    if not isinstance(config, Config):
        raise UserError(f"{path} must define `config`, a jaxsod.config.Config.")
    return config


def with_overrides(config: Config, overrides: Mapping[str, Any]) -> Config:
    """Replaces fields, named as in "data.size". Values may be text, as on the command line."""
    fields, settings = flatten(config), to_dict(config)
    for name, value in overrides.items():
        if name not in fields:
            close = difflib.get_close_matches(name, fields, n=1)
            close = [field for field in fields if field.endswith(f".{name}")] or close
            advice = f"Did you mean {close[0]}?" if close else f"They are: {', '.join(fields)}."
            raise UserError(f"The config has no field {name}. {advice}")
        *path, leaf = name.split(".")
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if isinstance(value, str):
            owner = functools.reduce(getattr, path, config)
            value = _parse(value, next(f for f in dataclasses.fields(owner) if f.name == leaf))
        functools.reduce(dict.__getitem__, path, settings)[leaf] = value
    return from_dict(Config, settings, "the config")


def _parse(text: str, field: dataclasses.Field) -> Any:
    """Splits lists and recognises None. Validation converts the rest."""
    if "tuple" in str(field.type):
        items = [item.strip(" '\"") for item in text.strip("()[] ").split(",")]
        return [item for item in items if item]
    return None if text.lower() in ("none", "null") else text


def to_dict(config: Any) -> dict[str, Any]:
    return json.loads(json.dumps(dataclasses.asdict(config)))


def from_dict(kind: Any, settings: Any, source: str) -> Any:
    try:
        return pydantic.TypeAdapter(kind).validate_python(settings)
    except pydantic.ValidationError as error:
        raise _explain(error, source) from error


def flatten(config: Any, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for field in dataclasses.fields(config):
        name, value = prefix + field.name, getattr(config, field.name)
        flat |= flatten(value, f"{name}.") if dataclasses.is_dataclass(value) else {name: value}
    return flat


def changed_fields(old: Any, new: Any, ignored: Container[str]) -> list[tuple[str, Any, Any]]:
    """The name, old value and new value of each field that differs."""
    before, after = flatten(old), flatten(new)
    fields = [(name, before.get(name), after.get(name)) for name in before | after]
    return [(name, a, b) for name, a, b in fields if a != b and name not in ignored]


def differences(old: Config, new: Config) -> list[str]:
    """A line for each field that differs and would change the trained weights."""
    free = FREE_FIELDS | ({"epochs"} if old.max_steps and new.max_steps else set())
    return [f"{name}: {a!r} -> {b!r}" for name, a, b in changed_fields(old, new, free)]


def _explain(error: pydantic.ValidationError, source: str) -> UserError:
    def line(problem: Any) -> str:
        path = [part for part in problem["loc"] if isinstance(part, str)]
        message = problem["msg"].removeprefix("Value error, ")
        if isinstance(problem["input"], str | int | float):
            message += f", not {problem['input']!r}"
        return f"{'.'.join(path)}: {message}" if path else message

    return UserError(f"Correct {source}:{listing(map(line, error.errors()))}")
