"""Islands of rule sets, as the driver sees them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...common.seeds import stream
from ..boosting.island import modelled_classes
from ..driver import Handle, IslandFactory
from .distillation import Distillation
from .search import Search, as_array

MOST_ROWS = 4096
SHARE_OF_ROWS = 0.75
MUTATIONS_PER_RULE = 4


@dataclass(frozen=True)
class Champions:
    """An island's state and its result: the best rule set for each modelled class so far."""

    rules: list[NDArray[np.int64]]  # [rules, 3] for each: see `logistic`


@dataclass(frozen=True)
class RuleIslands(IslandFactory[Champions]):
    """Makes islands that evolve sets of up to `size` rules, each on its own draw of the rows."""

    source: Handle[Distillation]
    size: int
    seed: int

    state_type = result_type = Champions
    extendable = False

    def island(self, index: int, state: Champions | None) -> "RuleIsland":
        return RuleIsland(self, index, state or Champions([]))


class RuleIsland:
    """Evolves one class's rule set after another. To the driver, an update is a finished class."""

    def __init__(self, factory: RuleIslands, index: int, state: Champions) -> None:
        self._factory, self._index, self._rules = factory, index, list(state.rules)

    @property
    def update(self) -> int:
        return len(self._rules)

    def advance(self, goal: int) -> Iterator[None]:
        whole, size, seed = self._factory.source.load(), self._factory.size, self._factory.seed
        wanted = min(int(np.ceil(SHARE_OF_ROWS * len(whole.rows.labels))), MOST_ROWS)
        source = whole.drawn(wanted, stream(seed, "rule rows", self._index))
        search, seeds = Search(source.encoding, source.rows.values, size), source.seeds.tolist()
        for label in modelled_classes(source.rows.chances.shape[1])[self.update : goal]:
            search.aim(*source.balanced(label), source.cost)
            champion, rng = search.fit([()]), stream(seed, "rules", self._index, label)
            for chances in rng.random((MUTATIONS_PER_RULE * max(size, 10), 5)).tolist():
                champion = search.mutated(champion, size, seeds, chances)
            self._rules.append(as_array(champion.rules))
            yield

    def snapshot(self) -> Champions:
        return Champions(list(self._rules))

    def result(self) -> Champions:
        return self.snapshot()
