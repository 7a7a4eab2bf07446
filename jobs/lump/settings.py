"""The keys of a lump job file."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from ...common.blocks import Block
from ...msm.methods import MAX_MACROSTATES, METHODS
from ..settings import InputFiles, InputPath, Settings, as_list, job_folder
from .md.settings import MdSettings, MicrostateSettings

MAX_BOOTSTRAPS = 10_000
PAPER_METHODS = ("bace", "hneg", "pcca", "pcca+", "mpp")

_Size = Annotated[int, Field(ge=1, le=MAX_MACROSTATES, strict=True)]
_Macrostate = Annotated[int, Field(ge=0, lt=MAX_MACROSTATES, strict=True)]
_Lag = Annotated[int, Field(ge=1, le=10**9)]
_Share = Annotated[float, Field(gt=0, le=1)]
_TIME = re.compile(
    r"\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(fs|ps|ns|us|\u00b5s|\u03bcs|ms|s)\s*", re.I
)


class TableLayout(Block):
    """How to read a table that could be read in two ways. ``predict --set`` takes these too."""

    layout: Literal["auto", "rows", "columns"] = Field(
        default="auto",
        description="Whether a table's trajectories are rows or columns; auto asks if unsure.",
    )
    columns: Annotated[list[int | str], BeforeValidator(as_list)] = Field(
        default=[],
        description="The columns that hold labels, by name or by number from 1, if not all do.",
    )
    header: bool | None = Field(
        default=None,
        description="Whether a first row of numbers only labels the columns; the run asks if "
        "unsure.",
    )
    index: bool | None = Field(
        default=None, description="Whether a first column of numbers only labels the rows."
    )
    blank_lines: Literal["split", "skip"] | None = Field(
        default=None,
        description="Whether a blank line or comment between labels starts a new trajectory; the "
        "run asks if unsure.",
    )


class Data(TableLayout):
    """Where the transitions come from."""

    first_keys = ("trajectories", "layout", "counts", "counting")

    _folder: Path = PrivateAttr()

    coordinates: InputFiles | None = Field(
        default=None, description="MD files: XTC, TRR, DCD, NetCDF, HDF5, PDB or GRO."
    )
    topology: InputPath | None = Field(
        default=None, description="The atoms of the MD files: PDB, mmCIF, GRO, PSF or prmtop."
    )
    features: InputFiles | None = Field(
        default=None,
        description="Your own features, with a row a frame: text with a header, npy or npz.",
    )
    feature_names: list[str] = Field(
        default=[], description="Names for the columns of the features."
    )
    angles: Annotated[list[str], BeforeValidator(as_list)] | None = Field(
        default=None,
        description="The features that are periodic angles, by name or pattern. By default, those "
        "named like phi or psi.",
    )
    trajectories: InputFiles | None = Field(
        default=None, description="Files of microstate labels, one a frame: text, npy, npz or HDF5."
    )
    counts: InputPath | None = Field(
        default=None,
        description="In place of trajectories, a count matrix: mtx, npz, npy or dense text.",
    )
    counting: Literal["sliding", "effective"] | None = Field(
        default=None,
        description="Needed with counts: sliding (a transition from every frame), or effective "
        "(strided, or already divided by the lag).",
    )
    percentages: Literal[False] | None = Field(
        default=None, description="Set to false if counts whose rows sum to 100 are really counts."
    )

    @model_validator(mode="after")
    def _one_source(self, info: ValidationInfo) -> Self:
        self._folder = job_folder(info)
        if (self.has_frames or self.trajectories is not None) == (self.counts is not None):
            raise ValueError("give either trajectories or counts, or else coordinates or features")
        if (self.coordinates is None) != (self.topology is None):
            raise ValueError("coordinates and topology go together: give both")
        if self.counts and not self.counting:
            raise ValueError(
                "counts need counting: sliding or counting: effective. Sliding counts are lag "
                "times as large as effective ones, and so is every Bayes factor"
            )
        if not self.counts and self.counting == "effective":
            raise ValueError("counting describes a count matrix; trajectories do not need it")
        return self

    @property
    def files(self) -> list[Path]:
        """The files to read."""
        many = (self.trajectories, self.coordinates, self.features)
        return [
            *(x for files in many for x in files or ()),
            *filter(None, [self.counts, self.topology]),
        ]

    @property
    def has_frames(self) -> bool:
        """Whether there are coordinates or features."""
        return bool(self.coordinates or self.features)

    @property
    def folder(self) -> Path:
        """The folder of the job file."""
        return self._folder


class Limit(Block):
    """A number of macrostates that a method's own parameter sets."""

    q_min: _Share | None = Field(default=None, description="As many as MPP leaves at this Q_min.")
    bace_threshold: float | None = Field(
        default=None,
        ge=0,
        description="As many as are left when BACE's log Bayes factor exceeds this.",
    )

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if (self.q_min is None) == (self.bace_threshold is None):
            raise ValueError("give either q_min or bace_threshold")
        return self


class Prior(Block):
    """The priors of the evidence."""

    chain: Literal["dirichlet", "reversible"] = Field(
        default="dirichlet", description="The prior on the macrostate chain. The tables give both."
    )
    transitions: float = Field(
        default=1, ge=1e-6, le=1e6, description="Pseudo-counts per pair of macrostates."
    )
    emissions: float = Field(
        default=1, ge=1e-6, le=1e6, description="Pseudo-counts per microstate."
    )


class HnegSettings(Block):
    """HNEG's level sets."""

    grid: Literal["protein", "alanine"] = Field(
        default="protein",
        description="The paper's 400 level sets for proteins, or its 100 for alanine.",
    )
    levels: tuple[_Share, ...] = Field(
        default=(),
        max_length=1000,
        description="In place of the grid, one set of population shares.",
    )
    resolution: float = Field(
        default=0.005,
        ge=0,
        le=0.1,
        description="Round the grid's levels to this, to share work; 0 is exact.",
    )
    eigenvalue_cut: float = Field(
        default=0.5, ge=0, lt=1, description="A level gets one cluster per eigenvalue above this."
    )
    max_clusters: _Size = Field(
        default=100, description="The most clusters in a connected part of a level."
    )


class PccaPlusSettings(Block):
    """PCCA+'s refinement."""

    objective: Literal["crispness", "metastability", "none"] = Field(
        default="crispness", description="What PCCA+ maximises when it refines its memberships."
    )


class MppSettings(Block):
    """MPP's search."""

    step: float = Field(
        default=0.001, ge=1e-5, le=1, description="Q_min rises by this much at a time."
    )


class RefinedSettings(Block):
    """The refined search."""

    size_prior: float = Field(
        default=2,
        ge=0,
        description="How firmly refined and evolved resist weak splits; 0 is off.",
    )


class EvolvedSettings(Block):
    """The evolved search."""

    islands: int = Field(
        default=4, ge=1, le=1000, description="Populations in the search on the full data."
    )
    generations: int = Field(
        default=12,
        ge=0,
        le=100_000,
        description="The length of that search. A generation has up to 12 offspring.",
    )
    replicate_generations: int = Field(
        default=4,
        ge=0,
        le=100_000,
        description="The length of the search in a replicate.",
    )


class LumpSettings(Settings):
    """A comparison of lumping methods."""

    preset: Literal["paper"] | None = Field(
        default=None,
        description="paper repeats the comparison of Bowman et al.: their five methods, size, "
        "prior, overlap and HNEG grid, with no test of the slow processes. Your own keys win.",
    )
    data: Data = Field(description="Coordinates, features, trajectories or counts.")
    lag: _Lag = Field(description="The lag time in frames; see skerry timescales.")
    frame_time: str | None = Field(
        default=None,
        description="The time between frames, such as 0.2 ns. Timescales take its unit.",
    )
    macrostates: (
        _Size
        | Annotated[list[_Size], Field(min_length=1)]
        | Literal["auto", "hneg", "eigenvalue_gap", "bace_jump"]
        | Limit
    ) = Field(
        default="auto",
        description="A number, a list, auto (enough for the slow processes), hneg (the paper's "
        "rule), eigenvalue_gap, bace_jump, {bace_threshold: NATS} or {q_min: Q}.",
    )
    keep_slow_processes: bool = Field(
        default=True,
        description="Recommend only a lumping, and a size from a list, that keeps the slow "
        "processes. If false, the omitted-block score and the evidence decide alone.",
    )
    pathways: tuple[_Macrostate, _Macrostate] | None = Field(
        default=None,
        description="The source and the target macrostate of the committors and pathways; by "
        "default, the ends of the slowest resolved process. A resume may change this.",
    )
    methods: Annotated[list[str], BeforeValidator(as_list)] = Field(
        default=list(METHODS), min_length=1, description=f"Any of {', '.join(METHODS)}."
    )
    lumpings: dict[str, InputPath] = Field(
        default={},
        max_length=20,
        description="Your own lumping files, by name, to compare with the methods.",
    )
    bootstraps: int = Field(
        default=100,
        ge=0,
        le=MAX_BOOTSTRAPS,
        description="The number of bootstrap replicates. Raising it extends a finished run.",
    )
    relump: bool = Field(
        default=True,
        description="Lump each replicate afresh. If false, only the scoring is resampled.",
    )
    estimator: Literal["reversible", "symmetrised"] = Field(
        default="reversible",
        description="Maximum likelihood on the strongly connected set, or C + C^T untrimmed.",
    )
    prior: Prior = Field(default=Prior(), description="The priors of the evidence.")
    overlap: Literal["optimal", "stable_marriage"] = Field(
        default="optimal",
        description="How the report matches macrostates for their overlap. The tables give both.",
    )
    lags: Annotated[list[_Lag], BeforeValidator(as_list)] = Field(
        default=[],
        max_length=200,
        description="Lags for the implied timescales. By default, a tenth of lag to ten times it.",
    )
    md: MdSettings = Field(default=MdSettings(), description="What is measured in coordinates.")
    microstates: MicrostateSettings = Field(
        default=MicrostateSettings(), description="How coordinates or features are clustered."
    )
    hneg: HnegSettings = Field(default=HnegSettings(), description="HNEG's level sets.")
    pcca_plus: PccaPlusSettings = Field(
        default=PccaPlusSettings(), description="PCCA+'s refinement."
    )
    mpp: MppSettings = Field(default=MppSettings(), description="MPP's search.")
    refined: RefinedSettings = Field(default=RefinedSettings(), description="The refined search.")
    evolved: EvolvedSettings = Field(default=EvolvedSettings(), description="The evolved search.")

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, keys: Any) -> Any:
        if not isinstance(keys, dict) or keys.get("preset") != "paper":
            return keys
        keys = {
            "methods": list(PAPER_METHODS),
            "macrostates": "hneg",
            "keep_slow_processes": False,
            "overlap": "stable_marriage",
        } | keys
        data, block = keys.get("data"), keys.get("microstates", {})
        if isinstance(data, dict) and isinstance(block, dict) and not data.get("features"):
            keys["microstates"] = (
                {"method": "kcenters"} | block if data.get("coordinates") else block
            )
        for name, defaults in (("prior", {"chain": "reversible"}), ("hneg", {"resolution": 0})):
            if isinstance(block := keys.get(name, {}), dict):
                keys[name] = defaults | block
        return keys

    @model_validator(mode="after")
    def _rmsd_needs_coordinates(self) -> Self:
        if (
            self.microstates.method == "kcenters"
            and self.data.features
            and not self.data.trajectories
        ):
            raise ValueError("k-centers works on RMSD: to cluster features, use method: tica")
        return self

    @field_validator("macrostates", mode="wrap")
    @classmethod
    def _one_message(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            result = validate(value.lower() if isinstance(value, str) else value)
        except ValidationError:
            raise ValueError(
                f"give a number from 1 to {MAX_MACROSTATES:,}, a list of them, auto, hneg, "
                "eigenvalue_gap, bace_jump, {bace_threshold: NATS} or {q_min: Q}"
            ) from None
        return sorted(set(result)) if isinstance(result, list) else result

    @field_validator("pathways", mode="wrap")
    @classmethod
    def _two_macrostates(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        with suppress(ValidationError):
            if (ends := validate(value)) is None or ends[0] != ends[1]:
                return ends
        raise ValueError("give the numbers of two different macrostates, as in [3, 0]")

    @field_validator("methods")
    @classmethod
    def _known_methods(cls, names: list[str]) -> list[str]:
        if unknown := [name for name in names if name.lower() not in METHODS]:
            raise ValueError(f"there is no method {unknown[0]!r}: choose from {', '.join(METHODS)}")
        return list(dict.fromkeys(name.lower() for name in names))

    @field_validator("lumpings")
    @classmethod
    def _own_names(cls, files: dict[str, Path]) -> dict[str, Path]:
        taken = {*map(identifier, METHODS), "microstate", "microstates", "macrostates", ""}
        for name in files:
            if identifier(name.lower()) in taken:
                raise ValueError(f"the name {name!r} is taken: choose another")
            taken.add(identifier(name.lower()))
        return files

    @field_validator("frame_time")
    @classmethod
    def _time_with_unit(cls, text: str | None) -> str | None:
        if text is not None and not (_TIME.fullmatch(text) and 0 < frame_unit(text)[0] < 1e30):
            raise ValueError(
                "give a positive time with its unit (fs, ps, ns, us, ms or s), as in 0.2 ns"
            )
        return text


class ScanSettings(LumpSettings):
    """A job file before its lag is chosen."""

    lag: _Lag | None = Field(default=None, description="Scanned too, if given.")  # type: ignore[assignment]


def frame_unit(frame_time: str | None) -> tuple[float, str]:
    """Return the length of a frame, and the unit that times are given in."""
    match = _TIME.fullmatch(frame_time or "")
    return (float(match[1]), match[2].lower()) if match else (1.0, "frames")


def identifier(name: str) -> str:
    """Return a method's name as job-file keys and file names spell it."""
    return name.replace("+", "_plus")


SETTINGS = LumpSettings
MOST_HNEG_TASKS = 16  # Among which HNEG's grid is shared out.
AS_RELEASED = {"keep_slow_processes": False}
EXAMPLE = {
    "data": {"trajectories": ["runs/*.npy"]},
    "lag": 50,
    "macrostates": "auto",
    "bootstraps": 100,
}
