"""Commented job files, made from the settings' own descriptions."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, get_args

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from ...common.errors import InputError
from ..runs.jobfile import settings_model, settings_module
from ..settings import blocks_in

_WIDTH = 100


def commented_job_file(job: str, preset: str | None = None) -> str:
    """Return a job file with every key: those that most users set, and the rest as comments."""
    model = settings_model(job)
    example = dict(settings_module(job).EXAMPLE)
    if preset and "preset" not in model.model_fields:
        raise InputError(f"the {job} job has no preset")
    if preset:
        example["preset"] = preset
    lines = [
        "# Paths are relative to this file. A key that is commented out shows its default.",
        "# To change an indented key, uncomment it and the keys that it is under.",
        f"job: {job}",
        *_keys(model, example, "", paper=bool(preset)),
    ]
    return "\n".join(lines) + "\n"


def _keys(
    model: type[BaseModel], example: Mapping[str, Any], indent: str, *, paper: bool
) -> Iterator[str]:
    # The keys to fill in come first.
    for name, field in sorted(model.model_fields.items(), key=lambda key: key[0] not in example):
        key = field.alias or name
        if not indent:
            yield ""
        yield from textwrap.wrap(
            field.description or "",
            _WIDTH,
            initial_indent=f"{indent}## ",
            subsequent_indent=f"{indent}## ",
        )
        blocks = nested_blocks(field)
        prefix = indent if key in example else f"{indent}# "
        if blocks:
            # Where the preset picks between blocks, the paper's is listed first.
            yield f"{prefix}{key}:"
            inner = example.get(key, {})
            yield from _keys(blocks[0 if paper else -1], inner, f"{indent}  ", paper=paper)
        else:
            yield f"{prefix}{key}: {as_yaml(example[key]) if key in example else default_of(field)}"


def nested_blocks(field: FieldInfo) -> list[type[BaseModel]]:
    """Return the blocks of keys that stand under this key, if it holds nothing else."""
    blocks = blocks_in(field.annotation)
    forms = {*get_args(field.annotation)} - {type(None)} or {field.annotation}
    return blocks if forms == {*blocks} else []


def default_of(field: FieldInfo) -> str:
    """Return a key's default as a job file would have it."""
    if field.is_required():
        return "(required)"
    return as_yaml(field.get_default(call_default_factory=True, validated_data={}))


def as_yaml(value: object) -> str:
    """Return `value` on one line."""
    return yaml.safe_dump([to_jsonable_python(value)], default_flow_style=True, width=10**6)[1:-2]
