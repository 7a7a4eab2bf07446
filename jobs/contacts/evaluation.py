"""The stage that scores every committee on every pair of the test chains."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path

import numpy as np

from ...common.seeds import stream
from ...contacts.datasets.proteins import Protein, read_matrices
from ...contacts.features.recipe import Recipe
from ...contacts.residues import Floats32
from ...contacts.scoring import TOP_L, Cut, Ranking, Reals, count_hits, rank
from ...contacts.truth import distant_pairs
from ...engine.circuits import Committee
from ...engine.circuits.scores import Tally, tally
from ...engine.circuits.trained import Trained
from ...engine.runtime import Runner, Stored
from .predictor import column_order, contact_scores, correct
from .proteins import Chains, Member
from .results import ScoredChain, Scorer

_PAIRS_A_TASK = 20_000
# Contacts are about 3% of pairs, so few ever pass 0.5. F1 peaks at a threshold of about F1 / 2.
_CALLED_ABOVE = 0.15


@dataclass(frozen=True)
class Entrants:
    """Everything that a scoring task needs from training."""

    recipe: Recipe
    trained: list[Trained]
    second_stage: Trained | None

    def scorers(self, with_stages: bool) -> list[Scorer]:
        """Name what is scored: the second stage if there is one, and then the `committees`."""
        first = [Scorer(self.second_stage.name, None, True)] if self.second_stage else []
        return first + [scorer for scorer, _ in self.committees(with_stages)]

    def committees(self, with_stages: bool) -> Iterator[tuple[Scorer, Committee]]:
        """Yield each treatment's final committee, and then its earlier ones if asked."""
        for one in self.trained:
            yield (
                Scorer(one.name, one.stages[-1].updates if one.stages else None, True),
                one.committee,
            )
            for stage in one.stages[:-1] if with_stages else []:
                yield Scorer(one.name, stage.updates, False), stage.committee


@dataclass(frozen=True)
class Scored:
    """A task's chains, and for the first test set their tallies."""

    chains: list[ScoredChain]
    tally: Tally | None
    second_tally: Tally | None = None


def keep_entrants(entrants: Entrants) -> Entrants:
    """Checkpoint the committees, so that hundreds of tasks need not each be sent them."""
    return entrants


def rank_pairs(committee: Committee, totals: Floats32, random: np.random.Generator) -> Ranking:
    """Rank by probability; or, as the paper does, rank the majority's contacts by their votes."""
    if committee.calibrated:
        return rank(totals[:, 1], contact_scores(committee, totals) > _CALLED_ABOVE, random)
    ranking = rank(totals[:, 1], committee.decide(totals, random) == 1, random)
    return Ranking(ranking.order[ranking.called], ranking.called[ranking.called])


def score_chain(
    protein: Protein,
    matrices: dict[str, Path],
    entrants: Entrants,
    cuts: list[Cut],
    in_detail: bool,
    esm_cache: Path | None,
    seed: int,
) -> Scored:
    """Score one chain. `in_detail` adds every stage and committee size."""
    query, truth, recipe = protein.query, protein.truth, entrants.recipe
    # The second stage reads the whole map, as it would without a structure.
    second = entrants.second_stage
    i, j = distant_pairs(query.positions) if second else truth.pairs()
    contacts, known = truth.in_contact(i, j), truth.resolved[i] & truth.resolved[j]
    committees = [committee for _, committee in entrants.committees(in_detail)]
    scorers, main = len(committees), entrants.trained[0]
    if in_detail and main.short:
        committees += [one for _, one in main.by_size()[: -1 if main.teacher is None else None]]
    names = recipe.features(esm_cache).names()
    columns = [column_order(committee, names) for committee in committees]
    totals = np.empty((len(committees), len(i), 2), np.float32)
    tallies, ties = [], stream(seed, "ties", query.name)
    features = recipe.prepare(query, read_matrices(matrices, query.length), esm_cache)
    for rows, values in features.chunks(i, j):
        for at, committee in enumerate(committees):
            totals[at, rows] = committee.totals(values[:, columns[at]])
        if in_detail:
            seen = slice(None) if known[rows].all() else known[rows]
            labels = contacts[rows][seen]
            tallies.append(tally(entrants.trained, values[seen], labels, ties, _CALLED_ABOVE))
    second_tally, full = None, int(second is not None)
    if second:
        committees, scorers = [second.committee, *committees], scorers + 1
        totals = np.concatenate([totals[:1], totals])
        chosen, values = correct(totals[0], second.committee, query, i, j)
        if in_detail:
            values, labels = values[known[chosen]], contacts[chosen][known[chosen]]
            second_tally = tally([second], values, labels, ties, _CALLED_ABOVE)
    i, j, contacts, totals = i[known], j[known], contacts[known], totals[:, known]
    separations = query.positions[j] - query.positions[i]
    length = int(truth.resolved.sum())
    rankings = [
        rank_pairs(committee, votes, stream(seed, "ties", query.name))
        for committee, votes in zip(committees, totals, strict=True)
    ]
    top, pairs = rankings[0].order[:length], np.stack([i, j], axis=1)
    # The full committee is among the scorers, unless a short model has taken its place.
    sized = rankings[scorers:] + [rankings[full]] * (main.teacher is None)

    def hits(ranked: list[Ranking], at: Sequence[Cut]) -> Reals:
        return np.stack([count_hits(one, separations, contacts, length, at) for one in ranked], 1)

    chain = ScoredChain(
        query.name,
        query.length,
        len(query.weights),
        truth.labels,
        hits(rankings[:scorers], cuts),
        pairs[top],
        contact_scores(committees[0], totals[0, top]),
        contacts[top],
        pairs[contacts],
        hits(sized, TOP_L) if rankings[scorers:] else None,
    )
    return Scored([chain], _total(tallies), second_tally)


def score_some(
    members: list[Member],
    entrants: Stored[Entrants],
    cuts: list[Cut],
    in_detail: bool,
    esm_cache: Path | None,
    seed: int,
) -> Scored:
    """Score some chains of a set."""
    options = entrants.load(), cuts, in_detail, esm_cache, seed
    return _joined([score_chain(member.load(), member.matrices, *options) for member in members])


def score_sets(
    runner: Runner,
    tests: Mapping[str, Chains],
    entrants: Entrants,
    cuts: list[Cut],
    esm_cache: Path | None,
    seed: int,
) -> list[Scored]:
    """Score each test set, the first in detail."""
    if not tests:
        return []
    stored = runner.call("predictor", partial(keep_entrants, entrants))
    work = [
        (pairs * (4 if number == 0 else 1), number, chains, members)
        for number, chains in enumerate(tests.values())
        for members, pairs in _runs(chains)
    ]
    work.sort(key=lambda task: -task[0])  # The longest first, so that all ranks finish together.
    tasks = {
        f"{number}-{members.start}": partial(
            score_some, [*map(chains.member, members)], stored, cuts, number == 0, esm_cache, seed
        )
        for _, number, chains, members in work
    }
    done = {
        (number, members.start): part.load()
        for (_, number, _, members), part in zip(work, runner.map("scores", tasks), strict=True)
    }
    return [
        _joined([done[key] for key in sorted(done) if key[0] == number])
        for number in range(len(tests))
    ]


def _runs(chains: Chains) -> Iterator[tuple[range, int]]:
    """Split a set into runs of chains that are worth a task, with their numbers of pairs."""
    first = pairs = 0
    for end, protein in enumerate(chains.load(), 1):
        pairs += protein.pairs
        if pairs >= _PAIRS_A_TASK or end == len(chains):
            yield range(first, end), pairs
            first, pairs = end, 0


def _joined(parts: list[Scored]) -> Scored:
    return Scored(
        [chain for part in parts for chain in part.chains],
        _total(part.tally for part in parts),
        _total(part.second_tally for part in parts),
    )


def _total(tallies: Iterable[Tally | None]) -> Tally | None:
    given = [one for one in tallies if one is not None]
    return reduce(operator.add, given) if given else None
