"""What a lump run keeps of its coordinates or features."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ....msm.coordinates.clustering import Centres
from ....msm.coordinates.features import Feature
from ....msm.coordinates.featuriser import Featuriser
from ....msm.coordinates.portraits import Contrast, FreeEnergyMap
from ....msm.coordinates.timeline import Timeline


@dataclass(frozen=True)
class Labeller:
    """What gives new frames their microstates. Without a `featuriser`, the user gives features."""

    features: list[Feature]
    featuriser: Featuriser | None
    centres: Centres
    feature_names: list[str]


@dataclass(frozen=True)
class MacrostateRule:
    """A rule, and its scores on the `tested` frames of the macrostate that it did not see.

    Those were in blocks of `block` frames or, if that is 0, in whole runs, and were this `share` of
    all the frames there.
    """

    text: str
    precision: float
    recall: float
    share: float
    tested: int
    block: int

    @property
    def fits(self) -> bool:
        """Whether its recall is at least 0.5, and its precision halfway from chance to 1."""
        return bool(self.text) and self.recall >= 0.5 and self.precision >= (1 + self.share) / 2


@dataclass(frozen=True)
class Ensemble:
    """A macrostate's PDB file, compressed with zlib, and the row of each of its models."""

    rows: list[int]
    pdb: NDArray[np.uint8]


@dataclass(frozen=True)
class Portraits:
    """The recommended macrostates, one by one.

    The map is `reweighted` to equilibrium if the data resolve the populations. `units` are those
    of the features in the rules.
    """

    rules: list[MacrostateRule]
    units: list[str]
    contrasts: list[list[Contrast]]
    map: FreeEnergyMap
    reweighted: bool
    ensembles: list[Ensemble]


@dataclass(frozen=True)
class FrameResults:
    """The runs in the files, how to label new frames, and what each macrostate is.

    `labeller` is None if the user brought the microstates, and `portraits` if there is only one
    macrostate.
    """

    timeline: Timeline
    labeller: Labeller | None
    portraits: Portraits | None
