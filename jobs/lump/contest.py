"""The tasks that lump and score: once on the full data, and once per bootstrap replicate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ...common.errors import InputError
from ...common.seeds import stream
from ...engine.driver import Handle, evolve_islands
from ...engine.runtime import Runner, Slices, Stored
from ...msm.estimation.failures import FAILURES
from ...msm.estimation.model import Chain, MarkovModel, Memo
from ...msm.evaluation.bootstrap import Blocks, replicate, resample
from ...msm.evaluation.comparison import compare
from ...msm.evaluation.evidence import Priors
from ...msm.kinetics.macro_model import macro_model
from ...msm.lumping import Lumping, MergeTree
from ...msm.methods import Method, lump, method_named
from ...msm.methods.evolved import Evolved
from ...msm.methods.hneg import Candidate, Hneg, best_candidate
from ...msm.methods.population import Founders, Partition
from ...msm.methods.refined import Refined
from ...msm.trajectories import Floats
from .inputs import Prepared
from .results import FULL_DATA, FullData, Note
from .settings import Limit, LumpSettings, identifier

# Small models take several replicates a task, so that checkpoints stay a small part of the time.
_ENTRIES_PER_TASK = 100_000
_MOST_REPLICATES_PER_TASK = 3
_SEARCHES = "refined", "evolved"


@dataclass(frozen=True)
class LumpingContest:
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


@dataclass(frozen=True)
class Groundwork:
    """The full data's lumpings by all but `evolved`, and its founders at each size."""

    lumpings: list[dict[str, Lumping]]
    trees: dict[str, MergeTree]
    notes: list[Note]
    founders: dict[int, Founders]


@dataclass(frozen=True)
class _FoundersAt:
    groundwork: Stored[Groundwork]
    size: int

    def load(self) -> Founders:
        return self.groundwork.load().founders[self.size]


def contest_of(
    settings: LumpSettings,
    hneg: Hneg,
    candidates: list[Candidate],
    sizes: list[int],
    priors: Priors,
) -> LumpingContest:
    """Return the job's methods at each of `sizes`."""
    return LumpingContest({x: _methods(settings, hneg, candidates, x) for x in sizes}, priors)


def _methods(
    settings: LumpSettings, hneg: Hneg, candidates: list[Candidate], size: int
) -> dict[str, Method]:
    """Return the methods of a replicate, with HNEG's levels fixed as the full data chose."""
    methods: dict[str, Method] = {}
    for name in (x for x in settings.methods if x not in _SEARCHES):
        keys = dict(getattr(settings, identifier(name), ()))
        if name == "mpp" and isinstance(settings.macrostates, Limit):
            keys["q_min"] = settings.macrostates.q_min
        methods[name] = method_named(name, **keys)
    if "hneg" in methods:
        methods["hneg"] = replace(hneg, levels=best_candidate(candidates, size).levels)
    # Levels that the full data chose have seen a replicate's omitted blocks.
    blind = tuple(method for name, method in methods.items() if name != "hneg" or hneg.levels)
    priors = settings.prior.transitions, settings.refined.size_prior
    methods["refined"] = Refined(tuple(methods.values()) or Refined().starts, *priors)
    generations = settings.evolved.replicate_generations
    methods["evolved"] = Evolved(blind or Evolved().starts, *priors, 1, generations, settings.seed)
    return {name: methods[name] for name in settings.methods}


def _full_search(settings: LumpSettings, methods: dict[str, Method]) -> Evolved:
    """Return `evolved` as it runs on the full data: from every classic method, on many islands."""
    small, keys = methods["evolved"], settings.evolved
    assert isinstance(small, Evolved)
    starts = tuple(method for name, method in methods.items() if name not in _SEARCHES)
    return replace(
        small, starts=starts or small.starts, islands=keys.islands, generations=keys.generations
    )


def contest_stage(
    settings: LumpSettings,
    runner: Runner,
    prepared: Stored[Prepared],
    levels: list[Stored[Memo]],
    contest: LumpingContest,
    blocks: Stored[Blocks] | None,
) -> tuple[Stored[FullData], list[Round]]:
    """Lump the full data beside the replicates, or before them if they reuse its lumpings."""
    slices = runner.slices("full", prepared, contest)
    first: Callable[[], Any] = partial(lump_full_data, prepared, levels, contest, slices)
    searches = {}
    if "evolved" in settings.methods:
        searches = {size: _full_search(settings, x) for size, x in contest.methods.items()}
        first = partial(lump_and_found, prepared, levels, contest, searches, slices)

    def completed(begun: Stored[Any]) -> Stored[FullData]:
        return _evolve(runner, prepared, contest, searches, begun) if searches else begun

    tasks = {"full": first}
    fixed = None if settings.relump else completed(runner.map("replicates", tasks)[0])
    entries = prepared.load().chain.flows.nnz * len(contest.methods)
    batch = min(max(_ENTRIES_PER_TASK // entries, 1), _MOST_REPLICATES_PER_TASK)
    for start in range(0, settings.bootstraps, batch):
        numbers = range(start, min(start + batch, settings.bootstraps))
        arguments = prepared, blocks, contest, fixed, settings.seed, numbers
        slices = runner.slices(f"replicate-{start}", *arguments)
        tasks[str(start)] = partial(run_replicates, *arguments, slices)
    begun, *batches = runner.map("replicates", tasks)
    return fixed or completed(begun), [one for stored in batches for one in stored.load()]


def _evolve(
    runner: Runner,
    prepared: Stored[Prepared],
    contest: LumpingContest,
    searches: dict[int, Evolved],
    groundwork: Stored[Groundwork],
) -> Stored[FullData]:
    """Run the islands of every size over the ranks."""
    sizes = sorted(groundwork.load().founders, reverse=True)
    islands = {f"evolved-{x}": searches[x].archipelago(_FoundersAt(groundwork, x)) for x in sizes}
    results = evolve_islands(runner, islands, "evolved-")
    champions = {size: results[f"evolved-{size}"] for size in sizes}
    task = partial(add_evolved, prepared, contest, searches, groundwork, champions)
    return runner.call("evolved", task)


def lump_full_data(
    prepared: Stored[Prepared],
    levels: Sequence[Stored[Memo]],
    contest: LumpingContest,
    slices: Slices,
) -> FullData:
    """Run every method on all the data, in a job without `evolved`."""
    begun = lump_and_found(prepared, levels, contest, {}, slices)
    return _scored(prepared.load(), contest, begun.lumpings, begun.trees, begun.notes)


def lump_and_found(
    prepared: Stored[Prepared],
    levels: Sequence[Stored[Memo]],
    contest: LumpingContest,
    searches: dict[int, Evolved],
    slices: Slices,
) -> Groundwork:
    """Run the other methods on all the data, with HNEG's clustered `levels`; found the islands."""
    data = prepared.load()
    model = (slices.restore(Progress) or Progress()).model(data.chain, slices)
    for part in levels:
        model.memo.arrays.update(part.load().arrays)
    others = {
        size: {name: method for name, method in methods.items() if name != "evolved"}
        for size, methods in contest.methods.items()
    }
    lumpings, notes = _lump_all(model, others, data.given, FULL_DATA)
    trees, founders = {}, {}
    states = data.chain.counts.states
    for name, method in next(iter(others.values())).items():
        if hasattr(method, "tree") and name in lumpings[0]:
            absorbed, kept, heights = method.tree(model)
            trees[name] = MergeTree(states[absorbed], states[kept], heights)
    for size, search in searches.items():
        try:
            founders[size] = search.founders(model, size)
        except FAILURES as error:
            notes.append(Note(FULL_DATA, size, "evolved", "failed", str(error)))
    return Groundwork(lumpings, trees, notes, founders)


def add_evolved(
    prepared: Stored[Prepared],
    contest: LumpingContest,
    searches: dict[int, Evolved],
    groundwork: Stored[Groundwork],
    champions: dict[int, list[Handle[Partition]]],
) -> FullData:
    """Put the islands' best lumping of each size beside the other methods', and score them all."""
    data, begun = prepared.load(), groundwork.load()
    model, names, sizes = MarkovModel(data.chain), _names(contest, data), list(contest.methods)
    lumpings, notes = [], list(begun.notes)
    for size, found in zip(sizes, begun.lumpings, strict=True):
        if size in champions:
            best = (champion.load() for champion in champions[size])
            found = found | {"evolved": searches[size].finish(model, begun.founders[size], best)}
            notes.append(Note(FULL_DATA, size, "evolved", "ok", found["evolved"].note))
        lumpings.append({name: found[name] for name in names if name in found})
    notes.sort(key=lambda note: (sizes.index(note.macrostates), names.index(note.method)))
    return _scored(data, contest, lumpings, begun.trees, notes)


def _scored(
    data: Prepared,
    contest: LumpingContest,
    lumpings: list[dict[str, Lumping]],
    trees: dict[str, MergeTree],
    notes: list[Note],
) -> FullData:
    model = MarkovModel(data.chain)
    flows = [{name: macro_model(model, x).flows for name, x in found.items()} for found in lumpings]
    measures = _measure(contest, data, lumpings, lambda row: compare(model, row, contest.priors))
    return FullData(lumpings, flows, measures, trees, notes)


def run_replicates(
    prepared: Stored[Prepared],
    blocks: Stored[Blocks] | None,
    contest: LumpingContest,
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
        except (InputError, *FAILURES) as error:  # The blocks drawn may not be connected.
            nothing: list[dict[str, Lumping]] = [{} for _ in contest.methods]
            notes = [Note(number, size, "all", "failed", str(error)) for size in contest.methods]
            return Round(_measure(contest, data, nothing, lambda row: compare(full, row)), notes)
        model = progress.model(fresh.chain, slices, len(progress.rounds) / len(numbers))
        lumpings, notes = _lump_all(model, contest.methods, data.given, number)
        measures = _measure(
            contest, data, lumpings, lambda row: compare(model, row, contest.priors, omitted)
        )
        return Round(measures, [note for note in notes if note.outcome != "ok"])

    for number in numbers[len(progress.rounds) :]:
        progress.rounds.append(play(number))
        progress.memo = Memo()
    return progress.rounds


def _lump_all(
    model: MarkovModel,
    by_size: dict[int, dict[str, Method]],
    given: dict[str, Lumping],
    replicate: int,
) -> tuple[list[dict[str, Lumping]], list[Note]]:
    lumpings, notes = [], []
    for size, methods in by_size.items():
        found = {}
        for name, method in methods.items():
            if size > (connected := len(model.chain.populations)):
                text = f"cannot make {size:,} macrostates from {connected:,} connected microstates"
                notes.append(Note(replicate, size, name, "failed", text))
                continue
            try:
                found[name] = lump(model, method, size)
            except FAILURES as error:
                notes.append(Note(replicate, size, name, "failed", str(error) or repr(error)))
            else:
                outcome = "adjusted" if found[name].adjusted else "ok"
                notes.append(Note(replicate, size, name, outcome, found[name].note))
        lumpings.append(found | given)
    return lumpings, notes


def _names(contest: LumpingContest, data: Prepared) -> list[str]:
    return [*next(iter(contest.methods.values())), *data.given]


def _measure(
    contest: LumpingContest,
    data: Prepared,
    lumpings: list[dict[str, Lumping]],
    measure: Callable[[list[Lumping | None]], dict[str, Floats]],
) -> dict[str, Floats]:
    names = _names(contest, data)
    by_size = [measure([found.get(name) for name in names]) for found in lumpings]
    return {name: np.array([measures[name] for measures in by_size]) for name in by_size[0]}
