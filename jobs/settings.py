"""The base of every job's settings, and the field types for input files."""

import glob
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationInfo

from ..common.blocks import Block
from ..common.names import natural_order


class Settings(Block):
    """All keys of a job file except ``job``."""

    seed: int = Field(1, ge=0, description="The seed of all random numbers.")


def job_folder(info: ValidationInfo) -> Path:
    """Return the folder that a job file's paths start from."""
    return Path((info.context or {}).get("folder", ".")).absolute()


def _located(path: Path, info: ValidationInfo) -> Path:
    path = job_folder(info) / path.expanduser()
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


def _expanded(patterns: list[Path], info: ValidationInfo) -> list[Path]:
    folder = job_folder(info)
    paths = []
    for pattern in map(Path.expanduser, patterns):
        if (folder / pattern).exists():
            paths.append(folder / pattern)
        elif names := glob.glob(str(pattern), root_dir=folder, recursive=True):  # noqa: PTH207
            paths += [folder / name for name in sorted(names, key=natural_order)]
        else:
            raise ValueError(f"no file matches {folder / pattern}")
    return list(dict.fromkeys(paths))  # Overlapping patterns must not count a file twice.


def as_list(value: Any) -> Any:
    """Let one value stand for a list of one, as a `BeforeValidator`."""
    return value if isinstance(value, list | tuple) else [value]


#: A file or folder that exists, relative to the job file.
InputPath = Annotated[Path, AfterValidator(_located)]
#: One or more names or patterns, which become the files that they match, run2 before run10.
InputFiles = Annotated[
    list[Path], Field(min_length=1), BeforeValidator(as_list), AfterValidator(_expanded)
]


def blocks_in(annotation: Any) -> list[type[BaseModel]]:
    """Return the blocks of keys that a field with this annotation can hold."""
    if get_origin(annotation) is None and isinstance(annotation, type):
        return [annotation] if issubclass(annotation, BaseModel) else []
    return [block for part in get_args(annotation) for block in blocks_in(part)]
