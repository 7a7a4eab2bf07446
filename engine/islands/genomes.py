"""Genomes: strings of sites, read in frames of one gene's length.

A frame that starts with `CODON` is a gene. Two spare sites follow, then its input addresses, its
output addresses and the rows of its table. An address is the site modulo the number of states,
which are ordered inputs, outputs, hidden. Output j of the gate is bit j of a row's site.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from .settings import Evolution, GenomeSettings

CODON = (42, 213)
FIRST_INPUT = 4
SITE_VALUES = 1 << 15


class GenomeLayout(NamedTuple):
    """The sizes that are needed to decode a genome."""

    bits: int  # input states
    classes: int
    outputs: int  # output states: two for each class, or one without vetoes
    addresses: int  # all states
    steps: int
    gate_inputs: int
    gate_outputs: int
    frame_sites: int

    @classmethod
    def of(cls, evolution: Evolution, bits: int, classes: int) -> "GenomeLayout":
        outputs = classes * (2 if evolution.veto else 1)
        addresses = bits + outputs + evolution.hidden
        if addresses > SITE_VALUES:
            raise InputError(
                f"{evolution.encoding} gives these features {bits:,} bits, but a genome addresses "
                f"at most {SITE_VALUES:,} states: use fewer bins or features, or no preset"
            )
        gate = evolution.gate_inputs, evolution.gate_outputs, evolution.gene_sites
        return cls(bits, classes, outputs, addresses, evolution.steps, *gate)


@dataclass(frozen=True)
class Genomes:
    """Some genomes, which share the frames that they have in common."""

    frames: NDArray[np.uint16]  # [distinct frames, sites in a frame]
    order: NDArray[np.int32]  # each genome's frames, one genome after another
    lengths: NDArray[np.int64]  # [genomes], in frames

    def __len__(self) -> int:
        return len(self.lengths)

    def sites(self) -> list[NDArray[np.uint16]]:
        """Return each genome as one array of sites."""
        parts = np.split(self.order, self.lengths.cumsum()[:-1])
        return [self.frames[part].ravel() for part in parts]

    def replaced(self, members: NDArray[np.int64], sites: list[NDArray[np.uint16]]) -> Self:
        """Return these genomes with `sites` in the places of `members`."""
        parts, frames = np.split(self.order, self.lengths.cumsum()[:-1]), [self.frames]
        for member, genome in zip(members, sites, strict=True):
            first = sum(map(len, frames))
            frames.append(genome.reshape(-1, self.frames.shape[1]))
            parts[member] = first + np.arange(len(frames[-1]), dtype=np.int32)
        lengths = np.array([len(part) for part in parts])
        return type(self)(np.concatenate(frames), np.concatenate(parts), lengths)

    @classmethod
    def random(cls, evolution: GenomeSettings, gates: int, rng: np.random.Generator) -> Self:
        """Make a starting population: random sites, with codons in `gates` random frames."""
        shape = evolution.population, evolution.sites // evolution.gene_sites, evolution.gene_sites
        # The sites that `rng.integers(SITE_VALUES, dtype=np.uint16)` gives, but two at a time.
        sites = math.prod(shape)
        pairs = rng.integers(1 << 32, size=-(-sites // 2), dtype=np.uint32)
        frames = pairs.view(np.uint16)[:sites].reshape(shape)
        frames >>= 1
        genes = np.broadcast_to(np.arange(shape[1]) < gates, shape[:2])
        frames[rng.permuted(genes, axis=1), :2] = CODON
        order = np.arange(shape[0] * shape[1], dtype=np.int32)
        return cls(frames.reshape(-1, shape[2]), order, np.full(shape[0], shape[1]))
