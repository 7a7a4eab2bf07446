"""The keys of a job file that say how committees are trained."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ...common.blocks import Block
from ...engine.boosting import Boosting
from ...engine.boosting.settings import MOST_RULES, USUAL_ISLANDS
from ...engine.islands import Evolution
from ..settings import InputPath, Settings, as_list

Learner = Evolution | Boosting
MAIN, POOLED = "main", "pooled"
#: The keys with which a run of the first release resumes to the results that it gave.
CIRCUITS_AS_RELEASED = {"scorecard": False, "trends": False}


class Rerun(Block):
    """Training again on the features that a committee used most."""

    networks: int = Field(
        6, ge=1, description="Keeps the features that at least this many networks use."
    )
    treatment: str | None = Field(
        None, description="The treatment to repeat. The default is the first."
    )


class Pooling(Block):
    """A committee of committees, made of all treatments. It becomes the job's main committee."""

    runs: Annotated[list[InputPath], BeforeValidator(as_list)] = Field(
        [], description="Finished run folders whose main committees join too."
    )


class CircuitSettings(Settings):
    """The base of the contacts and classify jobs' settings."""

    preset: Literal["paper"] | None = Field(
        None, description="paper follows Chapman et al. 2017. The default is Skerry's own learner."
    )
    evolution: Learner = Field(
        default_factory=dict,
        validate_default=True,
        description="The learner's parameters. They differ with the preset.",
    )
    treatments: dict[str, dict[str, Any]] = Field(
        {},
        description="Named changes to evolution, each trained and compared, such as "
        "{two-bit: {encoding: binary-4}, four-bit: {encoding: binary-16}}. The first one predicts.",
    )
    max_rules: int | None = Field(
        None,
        ge=1,
        le=MOST_RULES,
        description="Predicts with a short model of at most this many rules for each class. By "
        "default, the full committee predicts.",
    )
    scorecard: bool = Field(
        True,
        description="Also makes a model of ten rules, and others for the curve of accuracy against "
        "size. It has no effect with the preset.",
    )
    trends: bool = Field(
        True,
        description="On a small table, averages the gates with a logistic regression, which suits "
        "smooth effects. It has no effect with the preset.",
    )
    rerun: Rerun | None = Field(None, description="Also trains on the most used features alone.")
    pool: Pooling | None = Field(
        None, description="Pools the treatments, and other runs, into one."
    )

    @field_validator("evolution", mode="before")
    @classmethod
    def _by_preset(cls, value: Any, info: ValidationInfo) -> Learner:
        model = Evolution if info.data.get("preset") else Boosting
        value = {} if value is None else value
        if model is Boosting and isinstance(value, dict):
            for key in value:
                if key in Evolution.model_fields and key not in model.model_fields:
                    raise ValueError(f"{key} needs `preset: paper`")
        return model.model_validate(value)

    @model_validator(mode="after")
    def _treatments_hold(self) -> Self:
        names = list(self.learners())
        if self.preset and self.max_rules:
            raise ValueError("max_rules needs the default learner: leave out `preset: paper`")
        if self.rerun and self.rerun.treatment not in (None, *names):
            raise ValueError(f"rerun.treatment must be one of {', '.join(names)}")
        for name in names:
            if (self.pool and name == POOLED) or (self.rerun and name == self.rerun_name):
                raise ValueError(f"the treatment name {name} is taken by pool or rerun")
        if self.pool and len(names) + len(self.pool.runs) < 2:
            raise ValueError("pool needs several treatments, or pool.runs")
        for path in self.pooled_files():
            if not path.is_file():
                raise ValueError(f"pool.runs: {path.parent} is not a finished run")
        return self

    def learners(self) -> dict[str, Learner]:
        """Return each treatment's whole parameters, by name."""
        learners: dict[str, Learner] = {}
        for name, changes in (self.treatments or {MAIN: {}}).items():
            try:
                learners[name] = self.evolution.model_validate(dict(self.evolution) | changes)
            except ValidationError as error:
                first = error.errors()[0]
                key = ".".join(map(str, ("treatments", name, *first["loc"])))
                raise ValueError(f"{key}: {first['msg'].removeprefix('Value error, ')}") from None
        return learners

    def parallel_islands(self) -> int:
        """Return the most islands that train at one time. Only the paper's treatments overlap."""
        learners = self.learners().values()
        counts = [learner.islands or USUAL_ISLANDS for learner in learners]
        return sum(counts) if self.preset else max(counts)

    @property
    def rerun_source(self) -> str:
        """The treatment that `rerun` repeats."""
        return (self.rerun and self.rerun.treatment) or next(iter(self.treatments), MAIN)

    @property
    def rerun_name(self) -> str:
        return f"{self.rerun_source} reduced"

    def pooled_files(self) -> list[Path]:
        """Return the other runs' results, which are among the job's inputs."""
        return [folder / "results.h5" for folder in self.pool.runs] if self.pool else []

    def extendable(self) -> set[str]:
        """Return the keys that a resume may raise. More islands would rewire a migration."""
        linked = any(
            isinstance(one, Evolution) and one.migration for one in self.learners().values()
        )
        return {"updates"} if linked else {"updates", "islands"}
