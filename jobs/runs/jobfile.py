"""From a job file and ``--set`` overrides to checked settings."""

import copy
import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import yaml
from pydantic import BaseModel, ValidationError

from ...common.errors import InputError
from ...common.text import read_text
from ..contract import JOB_NAMES
from ..settings import Settings, blocks_in

Model = TypeVar("Model", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    """A YAML loader without the usual traps: ``1e-3`` is a number; ``no`` and ``010`` are text."""

    yaml_implicit_resolvers = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key '{key.value}' is repeated"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}(_\d{3})+)",
    "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def parse_yaml(text: str, source: str) -> Any:
    """Parse `text`, naming `source` and the line in any error."""
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{source} is not YAML: {str(error).splitlines()[0]}") from None


def parse_overrides(assignments: list[str]) -> dict[str, Any]:
    """Turn ``dotted.key=value`` arguments into a mapping."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment}: write it as dotted.key=value")
        overrides[key.strip()] = parse_yaml(value, f"--set {key}")
    return overrides


def settings_module(job: str) -> ModuleType:
    return import_module(f"..{job}.settings", __package__)


def settings_model(job: str) -> type[Settings]:
    return cast(type[Settings], settings_module(job).SETTINGS)


@dataclass(frozen=True)
class JobFile:
    """A job's keys as the user wrote them, and the folder that their paths start from."""

    document: dict[str, Any]
    folder: Path

    @staticmethod
    def read(path: Path) -> "JobFile":
        document = parse_yaml(read_text(path), str(path))
        if not isinstance(document, dict):
            raise InputError(f"{path} is not a job file: 'skerry init' prints one")
        return JobFile(document, path.absolute().parent)

    def changed(self, overrides: Mapping[str, Any]) -> "JobFile":
        """Return this job with dotted keys set. A number picks an item of a list."""
        document = copy.deepcopy(self.document)
        for dotted, value in overrides.items():
            *parents, last = dotted.split(".")
            block: Any = document
            try:
                for key in parents:
                    if isinstance(block, dict) and block.get(key) is None:
                        block[key] = {}
                    block = block[int(key) if isinstance(block, list) else key]
                block[int(last) if isinstance(block, list) else last] = value
            except (TypeError, ValueError, IndexError):
                raise InputError(f"--set {dotted}: the job has no such block of keys") from None
        return JobFile(document, self.folder)

    @property
    def job(self) -> str:
        name = self.document.get("job")
        if name not in JOB_NAMES:
            found = "is missing" if name is None else f"is '{name}'"
            raise InputError(f"the key 'job' {found}: it must be one of {', '.join(JOB_NAMES)}")
        return str(name)

    def settings(self) -> Settings:
        """Check the keys and fill in the defaults."""
        return self.validated(settings_model(self.job))

    def validated(self, model: type[Model]) -> Model:
        """Return the keys as a `model`."""
        keys = {key: value for key, value in self.document.items() if key != "job"}
        try:
            return model.model_validate(keys, context={"folder": self.folder})
        except ValidationError as error:
            raise InputError(_explain(error, keys, model)) from None


def _explain(error: ValidationError, document: dict[str, Any], model: type[BaseModel]) -> str:
    by_key: dict[str, list[str]] = {}
    for problem in error.errors():
        location = _written_part(problem["loc"], document)
        text = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            location, text = [*location, str(problem["loc"][-1])], "this key is required"
        elif problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(str(problem["loc"][-1]).lower(), _all_keys(model), 1)
            text = "unknown key"
            if close == [problem["loc"][-1]]:
                text += " here: it belongs to another block or preset"
            elif close:
                text += f" (did you mean '{close[0]}'?)"
        elif problem["type"] == "model_type":
            text = "should be a block of keys"
        text = re.sub(r"^(Input|List|String|Value) should", "should", text)
        by_key.setdefault(".".join(location), []).append(text)
    # A key that accepts several types gives one error for each, so join them.
    lines = [
        f"{key}: " * bool(key) + ", or ".join(dict.fromkeys(texts)) for key, texts in by_key.items()
    ]
    return "; ".join(lines[:5])


def _written_part(location: tuple[int | str, ...], node: Any) -> list[str]:
    """Keep the steps of pydantic's path that the user wrote, dropping its names for types."""
    steps = []
    for step in location:
        present = node if isinstance(node, dict) else range(len(node) if type(node) is list else 0)
        if step in present:
            steps.append(str(step))
            node = node[step]
    return steps


def _all_keys(model: type[BaseModel]) -> set[str]:
    inner = (
        block for field in model.model_fields.values() for block in blocks_in(field.annotation)
    )
    return set(model.model_fields).union(*map(_all_keys, inner))
