"""HNEG's grid over the ranks: first each distinct level, then each set of levels."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...engine.runtime import Runner, Stored
from ...msm.estimation.model import MarkovModel, Memo, estimate
from ...msm.methods.hneg import Candidate, Hneg
from ...msm.methods.levels import Clustering, ladders, level_sizes
from ...msm.trajectories import Floats
from .inputs import Prepared
from .settings import MOST_HNEG_TASKS

_STATES_PER_TASK = 10_000
_LADDERS_PER_TASK = 4
_ENTRIES_PER_TASK = 20_000_000


def survey_stages(
    hneg: Hneg, prepared: Stored[Prepared], runner: Runner
) -> tuple[list[Stored[Memo]], list[Candidate]]:
    """Return the clustered levels, and what each set of levels gives."""
    model, level_sets = MarkovModel(prepared.load().chain), hneg.level_sets()
    batches: list[list[list[int]]] = [[]]
    for ladder in ladders(level_sizes(model, np.concatenate(level_sets).tolist())):
        if sum(map(sum, batches[-1])) >= _STATES_PER_TASK or len(batches[-1]) == _LADDERS_PER_TASK:
            batches.append([])
        batches[-1].append(ladder)
    levels = runner.map(
        "hneg-levels",
        {str(i): partial(cluster, prepared, hneg.clustering, x) for i, x in enumerate(batches)},
    )
    # Sets whose levels are equally far apart share pairs of levels, and so most of their work.
    spacings = [(max(x) - min(x)) / max(len(x) - 1, 1) for x in level_sets]
    count = min(4 + len(level_sets) * model.chain.flows.nnz // _ENTRIES_PER_TASK, MOST_HNEG_TASKS)
    parts = np.array_split(np.argsort(spacings, kind="stable"), min(count, len(level_sets)))
    shares = runner.map(
        "hneg-grid",
        {
            str(i): partial(survey, prepared, levels, hneg, [level_sets[k] for k in part])
            for i, part in enumerate(parts)
        },
    )
    scores = [candidate for share in shares for candidate in share.load()]
    return levels, [scores[k] for k in np.argsort(np.concatenate(parts))]


def warm_up() -> None:
    """Cluster a toy level, which loads what the first shared stage needs."""
    Hneg().clustering.nodes(estimate([0, 0, 1, 1, 0], 1), [2])


def cluster(prepared: Stored[Prepared], clustering: Clustering, batch: list[list[int]]) -> Memo:
    """Cluster the levels of some ladders."""
    model = MarkovModel(prepared.load().chain)
    for ladder in batch:
        clustering.nodes(model, ladder)
    return Memo({name: x for name, x in model.memo.arrays.items() if name.startswith("level")})


def survey(
    prepared: Stored[Prepared],
    levels: Sequence[Stored[Memo]],
    hneg: Hneg,
    level_sets: list[tuple[float, ...]],
) -> list[Candidate]:
    """Find the basins of these sets of levels, and their evidence."""
    memo = Memo({name: x for part in levels for name, x in part.load().arrays.items()})
    return hneg.survey(MarkovModel(prepared.load().chain, memo), level_sets)


def grid_columns(candidates: list[Candidate]) -> dict[str, Floats]:
    """Return the columns of ``hneg_grid.csv``."""
    rows = [(min(x.levels), max(x.levels), len(x.levels), *x[1:]) for x in candidates]
    names = "first_level", "last_level", "levels", "macrostates", "log_evidence"
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=False))
