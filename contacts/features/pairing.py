"""Maps of how well two residues suit each other, from their profiles and predicted traits."""

import numpy as np
from numpy.typing import NDArray

from ..conformation import TRAITS
from ..query import Query
from ..residues import AMINO_ACIDS, Floats32, pair_table, properties
from .context import smooth
from .neighbourhoods import AROUND, Neighbourhoods

_PRODUCTS = ("strand", "buried", "far contacts", "parallel", "antiparallel")
_MAPS = (
    *(f"both {trait}" for trait in _PRODUCTS), "both inward", "facing", "mean potential",
    "mean strand potential", "charge product", "disulphide", "antiparallel share",
    "parallel share", "far share",
)  # fmt: skip
_STENCILS = {name: AROUND[name] for name in ("", " 3x3", " diagonal", " antidiagonal", " helical")}

NAMES = Neighbourhoods.names(_MAPS, _STENCILS)


def pairing_columns(query: Query, traits: Floats32) -> Neighbourhoods:
    """Return the `NAMES` columns of one protein."""
    trait, profile = dict(zip(TRAITS, traits.T, strict=True)), query.profile
    index = np.arange(query.length, dtype=np.float32)
    apart = abs(index[:, None] - index)
    inward = trait["buried"] - smooth(trait["buried"], 2)
    charge, cysteine = profile @ properties()[:, 1], profile[:, AMINO_ACIDS.index("C")]
    energy, strand_energy = (profile @ pair_table(name) @ profile.T for name in ("levitt", "braun"))
    maps = {f"both {name}": np.outer(trait[name], trait[name]) for name in _PRODUCTS}

    def ladder(kind: str, direction: int) -> Floats32:
        strands = _along_diagonal(maps[f"both {kind}"], direction)
        return strands**2 * np.exp(-2 * _along_diagonal(strand_energy, direction))

    maps |= {
        "both inward": np.outer(inward, inward),
        "facing": np.outer(trait["near contacts after"], trait["near contacts before"]),
        "mean potential": energy,
        "mean strand potential": strand_energy,
        "charge product": np.outer(charge, charge),
        "disulphide": np.outer(cysteine, cysteine) / (1 + cysteine.sum()),
        "antiparallel share": _share_out(
            ladder("antiparallel", -1) * (apart >= 4) * 50 / (apart + 5) ** 1.3,
            trait["antiparallel"],
        ),
        "parallel share": _share_out(
            ladder("parallel", 1) * (apart >= 16) * 50 / (apart + 5), trait["parallel"]
        ),
        "far share": _share_out(
            maps["both far contacts"] * np.exp(-energy / 2) * (apart >= 24) * 20 / (apart + 20),
            8 * trait["far contacts"],
        ),
    }
    return Neighbourhoods([maps[name] for name in _MAPS], _STENCILS)


def _along_diagonal(scores: Floats32, direction: int) -> Floats32:
    """Return the mean of five cells on the diagonal (1) or antidiagonal (-1) through each."""
    size, padded = len(scores), np.pad(scores, 2)
    return np.asarray(
        sum(padded[2 + k :, 2 + direction * k :][:size, :size] for k in range(-2, 3)) / 5
    )


def _share_out(affinity: NDArray[np.floating], partners: Floats32) -> Floats32:
    """Rescale so that each row sums to about its expected `partners`: residues then compete."""
    scale = np.ones_like(partners)
    for _ in range(12):
        scale = np.sqrt(scale * partners / (affinity @ scale + 0.05 * partners.mean()))
    return np.asarray(affinity * np.outer(scale, scale))
