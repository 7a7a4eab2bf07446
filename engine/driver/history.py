"""An island's statistics over time and its lines of descent, in bounded memory.

Both are recorded at censuses, which are snapshots of the whole population. There is one at every
update up to 100, at every tenth update up to 1,000, and so on. The schedule does not depend on the
length of the run, so extending a run keeps its earlier records.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A member's mark is one integer. The low bits are its generation, and the high bits are the row of
# its last recorded ancestor in the table of ancestors.
_GENERATION_BITS = 36
_GENERATION_MASK = (1 << _GENERATION_BITS) - 1
_PARENT, _UPDATE, _ISLAND, _GENERATION, _LENGTH, _FITNESS = range(6)  # Columns of the ancestors.
_CENSUSES_BETWEEN_PRUNINGS = 8
#: Diversity compares this many members. Children take random places, so the first are a fair
#: sample.
COMPARED_MEMBERS = 16


def next_census(update: float) -> int:
    """Return the first update after `update` that has at most two significant digits."""
    whole = int(update)
    step: int = 10 ** max(0, len(str(whole)) - 2)
    return whole // step * step + step


def by_island(tables: Sequence[Mapping[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    """Concatenate the islands' tables, and add a first column ``island`` that counts from 1."""
    sizes = [len(next(iter(table.values()))) for table in tables]
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    return {"island": np.repeat(np.arange(1, len(tables) + 1), sizes)} | columns


@dataclass(frozen=True)
class Census:
    """A population at one update. `genomes` is given only if lines of descent should keep them."""

    update: int
    fitness: NDArray[np.floating[Any]]  # [members]
    lengths: NDArray[np.integer[Any]]  # [members]
    diversity: float
    genomes: Sequence[NDArray[Any]] | None = None  # They may differ in their first axis only.


@dataclass(frozen=True)
class PopulationStatistics:
    """One island at each census. Every attribute has the shape (censuses,).

    Attributes
    ----------
    updates : ndarray of int
        When the census was taken.
    best, mean : ndarray of float
        The members' highest and mean fitness.
    genome_length : ndarray of float
        Their mean genome length.
    diversity : ndarray of float
        How much they differ, by the measure that suits their kind of genome.
    """

    updates: NDArray[np.int64]
    best: NDArray[np.float64]
    mean: NDArray[np.float64]
    genome_length: NDArray[np.float64]
    diversity: NDArray[np.float64]

    def table(self) -> dict[str, NDArray[Any]]:
        """Return the columns of a table with a row for each census."""
        return {
            "update": self.updates,
            "best_fitness": self.best,
            "mean_fitness": self.mean,
            "mean_genome_length": self.genome_length,
            "diversity": self.diversity,
        }


@dataclass(frozen=True)
class PackedGenomes:
    """Arrays of different lengths, joined so that they are stored as one."""

    values: NDArray[Any] = field(default_factory=lambda: np.zeros(0))
    ends: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def of(cls, genomes: Sequence[NDArray[Any]]) -> "PackedGenomes":
        if not genomes:
            return cls()
        return cls(np.concatenate(genomes), np.cumsum([len(genome) for genome in genomes]))

    def unpacked(self) -> list[NDArray[Any]]:
        ends = self.ends.tolist()
        return [self.values[start:end].copy() for start, end in zip([0, *ends], ends, strict=False)]


@dataclass(frozen=True)
class LineOfDescent:
    """A member's ancestors, oldest first: one for each census, and one for each migration.

    The last entry is the member itself. Every array has the shape (ancestors,).

    Attributes
    ----------
    updates : ndarray of int
        When the ancestor was recorded.
    islands : ndarray of int
        The island on which it lived then, counted from 0.
    generations : ndarray of int
        How many births separate it from the founder, its ancestor in the initial population.
    fitness : ndarray of float
        Its fitness then.
    lengths : ndarray of int
        The length of its genome.
    """

    updates: NDArray[np.int64]
    islands: NDArray[np.int64]
    generations: NDArray[np.int64]
    fitness: NDArray[np.float64]
    lengths: NDArray[np.int64]
    genomes: PackedGenomes = field(default_factory=PackedGenomes)

    def genome(self, ancestor: int) -> NDArray[Any]:
        """Return the genome of ancestor number `ancestor`, if the island recorded genomes."""
        ends = self.genomes.ends
        return self.genomes.values[np.append(0, ends[:-1])[ancestor] : ends[ancestor]]

    def table(self) -> dict[str, NDArray[Any]]:
        """Return the columns of a table with a row for each ancestor. Islands count from 1."""
        return {
            "update": self.updates,
            "on_island": self.islands + 1,
            "generation": self.generations,
            "fitness": self.fitness,
            "genome_length": self.lengths,
        }


@dataclass(frozen=True)
class Records:
    """The saved state of a `Recorder`."""

    statistics: NDArray[np.float64]  # [censuses, the fields of `PopulationStatistics`]
    ancestors: NDArray[np.float64]  # [rows, 6]. Row 0 stands for "no ancestor".
    marks: NDArray[np.int64]
    genomes: PackedGenomes  # of the rows from 1 on, or empty


class Recorder:
    """Keeps the history of island number `island`, whose population size is `members`.

    The island calls `record` at update 0 and at each `next_census`. At each birth it must set
    ``marks[child] = marks[parent] + 1``. With two parents, the line of descent follows the first.
    Ancestors with no living descendant are dropped, so memory grows with the number of censuses
    (90 for each tenfold of updates) and migrations, never with the number of births.

    Attributes
    ----------
    marks : ndarray of int64, shape (members,)
        Each member's place in the family tree. It is always the same array: write to it in place.
    """

    def __init__(self, island: int, members: int, saved: Records | None = None) -> None:
        saved = saved or Records(
            np.zeros((0, 5)), np.zeros((1, 6)), np.zeros(members, np.int64), PackedGenomes()
        )
        self.marks = saved.marks.copy()
        self._island = island
        self._statistics: list[list[float]] = saved.statistics.tolist()
        self._chunks = [saved.ancestors]
        self._genomes = saved.genomes.unpacked()
        self._rows = self._rows_when_pruned = len(saved.ancestors)

    def record(self, census: Census) -> None:
        """Record the statistics, and every member as a possible ancestor, once for each update."""
        if self._statistics and self._statistics[-1][0] == census.update:
            return
        self._statistics.append(_summary(census))
        rows = self._as_rows(census, slice(None))
        first = self._append(rows, [np.array(genome) for genome in _genomes(census)])
        self.marks &= _GENERATION_MASK
        self.marks |= np.arange(first, self._rows) << _GENERATION_BITS
        self._prune_if_due()

    def adopt(self, member: int, line: LineOfDescent | None) -> None:
        """Give `member`, an immigrant, the ancestors that it had on other islands, if known."""
        if line is None:
            self.marks[member] = 0
            return
        parents = np.append(0, self._rows + np.arange(len(line.updates) - 1))
        columns = parents, line.updates, line.islands, line.generations, line.lengths, line.fitness
        self._append(np.column_stack(columns), line.genomes.unpacked())
        self.marks[member] = (self._rows - 1) << _GENERATION_BITS | int(line.generations[-1])
        self._prune_if_due()

    def statistics(self, now: Census) -> PopulationStatistics:
        """Return the statistics of a run that ends `now`."""
        rows = [row for row in self._statistics if row[0] < now.update] + [_summary(now)]
        updates, *others = np.array(rows).T.copy()
        return PopulationStatistics(updates.astype(np.int64), *others)

    def line(self, member: int, now: Census) -> LineOfDescent:
        """Return the line of descent of `member`, which is alive `now`."""
        ancestors, path = self._ancestors(), []
        row = int(self.marks[member]) >> _GENERATION_BITS
        while row:
            if ancestors[row, _UPDATE] < now.update:
                path.append(row)
            row = int(ancestors[row, _PARENT])
        path.reverse()
        rows = np.vstack([ancestors[path], self._as_rows(now, slice(member, member + 1))])
        genomes = []
        if now.genomes is not None:
            genomes = [*(self._genomes[row - 1] for row in path), now.genomes[member]]
        whole = rows[:, :_FITNESS].T.astype(np.int64, order="C")
        return LineOfDescent(
            whole[_UPDATE],
            whole[_ISLAND],
            whole[_GENERATION],
            rows[:, _FITNESS].copy(),
            whole[_LENGTH],
            PackedGenomes.of(genomes),
        )

    def snapshot(self) -> Records:
        """Return the state from which a new `Recorder` can continue."""
        self._prune()
        statistics = np.array(self._statistics).reshape(-1, 5)
        genomes = PackedGenomes.of(self._genomes)
        return Records(statistics, self._ancestors(), self.marks.copy(), genomes)

    def _as_rows(self, census: Census, members: slice) -> NDArray[np.float64]:
        marks = self.marks[members]
        rows = np.empty((len(marks), 6))
        rows[:, _PARENT], rows[:, _GENERATION] = marks >> _GENERATION_BITS, marks & _GENERATION_MASK
        rows[:, _UPDATE], rows[:, _ISLAND] = census.update, self._island
        rows[:, _LENGTH], rows[:, _FITNESS] = census.lengths[members], census.fitness[members]
        return rows

    def _append(self, rows: NDArray[np.float64], genomes: list[NDArray[Any]]) -> int:
        self._chunks.append(rows)
        self._genomes += genomes
        self._rows += len(rows)
        return self._rows - len(rows)

    def _ancestors(self) -> NDArray[np.float64]:
        if len(self._chunks) > 1:
            self._chunks = [np.concatenate(self._chunks)]
        return self._chunks[0]

    def _prune_if_due(self) -> None:
        if self._rows > 2 * self._rows_when_pruned + _CENSUSES_BETWEEN_PRUNINGS * len(self.marks):
            self._prune()

    def _prune(self) -> None:
        """Drop the rows from which no member descends."""
        ancestors = self._ancestors()
        parents = ancestors[:, _PARENT].astype(np.intp)
        kept = np.zeros(len(parents), bool)
        kept[0] = kept[self.marks >> _GENERATION_BITS] = True
        jumps = parents
        while (reached := jumps[kept]).any():  # Each pass goes twice as far up the tree.
            kept[reached] = True
            jumps = jumps[jumps]
        new_row = kept.cumsum() - 1
        ancestors = ancestors[kept]
        ancestors[:, _PARENT] = new_row[parents[kept]]
        rows = new_row[self.marks >> _GENERATION_BITS]
        self.marks[:] = rows << _GENERATION_BITS | self.marks & _GENERATION_MASK
        if self._genomes:
            self._genomes = [self._genomes[row] for row in np.flatnonzero(kept[1:]).tolist()]
        self._chunks = [ancestors]
        self._rows = self._rows_when_pruned = len(ancestors)


def _genomes(census: Census) -> Sequence[NDArray[Any]]:
    return () if census.genomes is None else census.genomes


def _summary(census: Census) -> list[float]:
    fitness, members = census.fitness, len(census.fitness)
    sums = fitness.sum(dtype=np.float64), census.lengths.sum()
    means = (float(total) / members for total in sums)
    return [census.update, float(fitness.max()), *means, census.diversity]
