"""The keys that say how coordinates become microstates."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ....common.blocks import Block
from ...settings import as_list

_Kind = Literal["dihedrals", "side_chains", "distances", "ligand"]


class MdSettings(Block):
    """What is measured in MD files."""

    selection: str | None = Field(
        default=None,
        description="The part of the system to describe, in mdtraj's language, such as 'residue "
        "10 to 40'. By default, all but the solvent.",
    )
    ligand: str | None = Field(
        default=None,
        description="A selection of the ligand. By default, any small molecule but the solvent.",
    )
    features: Annotated[list[_Kind], BeforeValidator(as_list)] = Field(
        default=[],
        description="Any of dihedrals, side_chains, distances and ligand. By default, those that "
        "suit the system.",
    )
    periodic: bool = Field(default=True, description="Set to false to ignore the files' box.")
    times: bool = Field(default=True, description="Set to false to ignore the files' times.")
    cache: str | None = Field(
        default="skerry-features",
        description="The folder that keeps the features for other runs. With null, only this run "
        "keeps them.",
    )


class MicrostateSettings(Block):
    """How frames are clustered."""

    method: Literal["tica", "kcenters"] = Field(
        default="tica", description="tICA and then k-means, or k-centers on RMSD as in the paper."
    )
    count: int | None = Field(
        default=None,
        ge=2,
        le=50_000,
        description="By default, the square root of the number of frames, up to 500, or fewer if "
        "trimming would then drop over 2% of the counts.",
    )
    lag: int | None = Field(
        default=None, ge=1, le=10**9, description="tICA's lag in frames. By default, the job's."
    )
    dimensions: int | None = Field(
        default=None,
        ge=1,
        le=100,
        description="tICA's components. By default, from 2 to 10, for 95% of the kinetic variance.",
    )
