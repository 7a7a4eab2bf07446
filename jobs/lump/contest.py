"""The tasks that lump and score: once on the full data, and once per bootstrap replicate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...common.seeds import stream
from ...engine.runtime import Slices, Stored
from ...msm.estimation.model import Chain, MarkovModel, Memo
from ...msm.evaluation.bootstrap import Blocks, replicate, resample
from ...msm.evaluation.comparison import compare
from ...msm.evaluation.evidence import Priors
from ...msm.kinetics.macro_model import macro_model
from ...msm.lumping import Lumping, MergeTree
from ...msm.methods import FAILURES, Method, lump
from ...msm.trajectories import Floats
from .inputs import Prepared
from .results import FULL_DATA, FullData, Note


@dataclass(frozen=True)
class Contest:
    """The methods for each number of macrostates, and how they are judged."""

    methods: dict[int, dict[str, Method]]
    priors: Priors


@dataclass(frozen=True)
class Round:
    """One replicate's measures, with the axes (size, method, ...), and its mishaps."""

    measures: dict[str, Floats]
    notes: list[Note]


@dataclass
class Progress:
    """How far a task has come."""

    rounds: list[Round] = field(default_factory=list)
    memo: Memo = field(default_factory=Memo)

    def model(self, chain: Chain, slices: Slices, fraction_done: float = 0) -> MarkovModel:
        """Return a model whose methods keep their work here, and pause for checkpoints."""
        return MarkovModel(chain, self.memo, lambda: slices.pause(lambda: self, fraction_done))


def lump_full_data(
    prepared: Stored[Prepared], levels: Sequence[Stored[Memo]], contest: Contest, slices: Slices
) -> FullData:
    """Run every method on all the data, reusing HNEG's clustered `levels`."""
    data = prepared.load()
    model = (slices.restore(Progress) or Progress()).model(data.chain, slices)
    for part in levels:
        model.memo.arrays.update(part.load().arrays)
    lumpings, notes = _lump_all(model, contest, data.given, FULL_DATA)
    trees = {}
    states = data.chain.counts.states
    for name, method in next(iter(contest.methods.values())).items():
        if hasattr(method, "tree") and name in lumpings[0]:
            absorbed, kept, heights = method.tree(model)
            trees[name] = MergeTree(states[absorbed], states[kept], heights)
    flows = [{name: macro_model(model, x).flows for name, x in found.items()} for found in lumpings]
    measures = _measure(contest, data, lumpings, lambda row: compare(model, row, contest.priors))
    return FullData(lumpings, flows, measures, trees, notes)


def run_replicates(
    prepared: Stored[Prepared],
    blocks: Stored[Blocks] | None,
    contest: Contest,
    fixed: Stored[FullData] | None,
    seed: int,
    numbers: range,
    slices: Slices,
) -> list[Round]:
    """Resample, lump afresh unless the lumpings are `fixed`, and score on what was left out."""
    data, pieces = prepared.load(), blocks.load() if blocks else None
    full = MarkovModel(data.chain)
    progress = slices.restore(Progress) or Progress()

    def play(number: int) -> Round:
        random = stream(seed, "replicate", number)
        if fixed:
            drawn, left = resample(data.chain.counts, pieces, random)
            kept = fixed.load().lumpings
            return Round(
                _measure(
                    contest, data, kept, lambda row: compare(full, row, contest.priors, left, drawn)
                ),
                [],
            )
        try:
            fresh, omitted = replicate(full, pieces, random)
        except FAILURES as error:
            nothing: list[dict[str, Lumping]] = [{} for _ in contest.methods]
            notes = [Note(number, size, "all", "failed", str(error)) for size in contest.methods]
            return Round(_measure(contest, data, nothing, lambda row: compare(full, row)), notes)
        model = progress.model(fresh.chain, slices, len(progress.rounds) / len(numbers))
        lumpings, notes = _lump_all(model, contest, data.given, number)
        measures = _measure(
            contest, data, lumpings, lambda row: compare(model, row, contest.priors, omitted)
        )
        return Round(measures, [note for note in notes if note.outcome != "ok"])

    for number in numbers[len(progress.rounds) :]:
        progress.rounds.append(play(number))
        progress.memo = Memo()
    return progress.rounds


def _lump_all(
    model: MarkovModel, contest: Contest, given: dict[str, Lumping], replicate: int
) -> tuple[list[dict[str, Lumping]], list[Note]]:
    lumpings, notes = [], []
    for size, methods in contest.methods.items():
        found = {}
        for name, method in methods.items():
            try:
                found[name] = lump(model, method, size)
            except FAILURES as error:
                notes.append(Note(replicate, size, name, "failed", str(error) or repr(error)))
            else:
                outcome = "adjusted" if found[name].adjusted else "ok"
                notes.append(Note(replicate, size, name, outcome, found[name].note))
        lumpings.append(found | given)
    return lumpings, notes


def _measure(
    contest: Contest,
    data: Prepared,
    lumpings: list[dict[str, Lumping]],
    measure: Callable[[list[Lumping | None]], dict[str, Floats]],
) -> dict[str, Floats]:
    names = [*next(iter(contest.methods.values())), *data.given]
    by_size = [measure([found.get(name) for name in names]) for found in lumpings]
    return {name: np.array([measures[name] for measures in by_size]) for name in by_size[0]}
