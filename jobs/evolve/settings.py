"""The evolve job's keys, and the treatments that a sweep makes of them."""

import itertools
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import (
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ...engine.problems.settings import ProblemEvolution, Selection
from ...engine.worlds import BUILT_IN
from ...engine.worlds.settings import WorldEvolution
from ..settings import InputFiles, InputPath, Settings, job_folder

MAIN = "main"
_MOST_TREATMENTS, _MOST_ISLANDS = 200, 100_000


class OpenEvolution(ProblemEvolution, WorldEvolution):
    """The keys of problems and of worlds, in one block."""


class TreatmentSettings(NamedTuple):
    """One cell of the sweep. `values` has the swept keys."""

    name: str
    values: dict[str, Any]
    evolution: OpenEvolution
    parameters: dict[str, Any]


class EvolveSettings(Settings):
    """Evolution of a user's own genomes, or of Markov networks in a world."""

    world: Path | None = Field(
        None,
        description="The task for Markov networks: block_catch, n_back, or your own Python file "
        "with start, sense and act.",
    )
    problem: InputPath | None = Field(
        None,
        description="Instead of a world: your own Python file with create, mutate and fitness.",
    )
    parameters: dict[str, JsonValue] = Field(
        {}, description="New values for the file's top-level variables, such as {width: 16}."
    )
    inputs: InputFiles | None = Field(
        None,
        description="Other files that your file imports or reads. A resume checks for changes.",
    )
    evolution: OpenEvolution = Field(
        default_factory=dict,
        validate_default=True,
        description="How islands evolve. The keys from hidden to max_sites are for worlds only.",
    )
    sweep: dict[str, list[JsonValue]] = Field(
        {},
        description="Lists of values for keys of evolution and parameters, such as "
        "{evolution.hidden: [2, 4, 8]}. Every combination is a treatment with its own islands.",
    )
    replicates: int = Field(
        1,
        ge=1,
        description="Repeats each treatment's whole set of islands. Islands that exchange members "
        "are not independent, so with migration the intervals need 2 or more.",
    )

    @field_validator("world")
    @classmethod
    def _located(cls, world: Path | None, info: ValidationInfo) -> Path | None:
        if world is None or str(world) in BUILT_IN:
            return world and BUILT_IN[str(world)]
        if not (path := job_folder(info) / world.expanduser()).exists():
            raise ValueError(
                f"{path} does not exist; the built-in worlds are {', '.join(BUILT_IN)}"
            )
        return path

    @field_validator("sweep", mode="before")
    @classmethod
    def _dotted(cls, sweep: Any) -> Any:
        """``--set sweep.evolution.hidden=[2,4]`` nests the keys."""
        return dict(_leaves(sweep, "")) if isinstance(sweep, dict) else sweep

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.world is None) == (self.problem is None):
            raise ValueError("give either the key 'world' or the key 'problem', but not both")
        for key, values in self.sweep.items():
            block, _, name = key.partition(".")
            if block not in ("evolution", "parameters") or not name:
                raise ValueError(f"sweep: {key} must start with 'evolution.' or 'parameters.'")
            if key == "evolution.islands":
                raise ValueError(
                    "sweep: evolution.islands cannot be swept: islands are the replicates"
                )
            if not values or len(set(map(_written, values))) < len(values):
                raise ValueError(f"sweep: {key} needs a list of different values")
        count = math.prod(map(len, self.sweep.values()))
        if count > _MOST_TREATMENTS:
            raise ValueError(f"sweep: {count:,} treatments, but the limit is {_MOST_TREATMENTS}")
        if count * self.replicates * self.evolution.islands > _MOST_ISLANDS:
            raise ValueError(f"a job is limited to {_MOST_ISLANDS:,} islands in all")
        self.treatments()
        return self

    @property
    def file(self) -> Path:
        """The user's file, or the built-in world's."""
        file = self.world or self.problem
        assert file is not None
        return file

    def treatments(self) -> list[TreatmentSettings]:
        """Return every combination of the sweep's values, with the last key changing fastest."""
        cells = itertools.product(*self.sweep.values())
        return [self._treatment(dict(zip(self.sweep, cell, strict=True))) for cell in cells]

    def extendable(self) -> set[str]:
        migrates = any(treatment.evolution.migration for treatment in self.treatments())
        return {"updates", "replicates", *["islands"] * (not migrates)}

    def _treatment(self, values: dict[str, Any]) -> TreatmentSettings:
        short = [key.partition(".")[2] for key in values]
        labels = short if len(set(short)) == len(short) else values
        name = " ".join(map("{}={}".format, labels, map(_written, values.values()))) or MAIN
        keys = self.model_dump(include={"evolution", "parameters"}, exclude_unset=True)
        for dotted, value in json.loads(json.dumps(values)).items():
            *parents, last = dotted.split(".")
            block = keys
            for parent in parents:
                if not isinstance(block.get(parent), dict):
                    block[parent] = {}
                block = block[parent]
            block[last] = value
        try:
            evolution = OpenEvolution.model_validate(keys.get("evolution", {}))
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ")
            problem = "unknown key" if first["type"] == "extra_forbidden" else problem
            key = ".".join(map(str, ["evolution", *first["loc"]]))
            raise ValueError(f"sweep: in the treatment {name}, {key}: {problem}") from None
        other = ProblemEvolution if self.world else WorldEvolution
        for key in sorted(other.model_fields.keys() - Selection.model_fields.keys()):
            if key in keys.get("evolution", {}) and (
                f"evolution.{key}" in values
                or getattr(evolution, key) != other.model_fields[key].default
            ):
                kind = "a world" if self.world else "a problem"
                raise ValueError(f"evolution.{key} does not apply to {kind}")
        return TreatmentSettings(name, values, evolution, keys.get("parameters", {}))


def _leaves(block: dict[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in block.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


SETTINGS = EvolveSettings
EXAMPLE = {"world": "block_catch"}
