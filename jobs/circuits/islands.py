"""How the paper's islands evolved: three tables, and their section of the report."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from ...engine.circuits.readable import gate_inputs, state_name
from ...engine.circuits.trained import IslandTables, Trained
from ..contract import Plot, Section, Table
from ..report.cells import stacked
from ..report.evolution import Band, band, descent_plot, statistics_plot
from .figures import draw_knockouts

_SHOWN_KNOCKOUTS = 10
_DIVERSITY = (
    "Diversity is the fraction of a network's gate outputs that another network on its island "
    "does not have."
)


def island_tables(trained: Sequence[Trained]) -> dict[str, Table]:
    """Return the tables by name, or none if the paper's learner was not used."""
    kept = _kept(trained)
    if not kept:
        return {}
    return {
        "population_statistics": stacked({name: one.statistics for name, one in kept.items()}),
        "line_of_descent": stacked({name: one.descent for name, one in kept.items()}),
        "knockouts": stacked({one.name: _knockouts(one) for one in trained if one.islands}),
    }


def island_sections(trained: Sequence[Trained]) -> list[Section]:
    """Return the section, or none if the paper's learner was not used."""
    kept = _kept(trained)
    if not kept:
        return []
    blocks: list[str | Table | Plot] = [
        "Fitness is measured on each island's own training examples. New examples are drawn at "
        "every stage, so fitness can drop there. The tables population_statistics.csv, "
        "line_of_descent.csv and knockouts.csv cover every island.",
        statistics_plot({name: one.statistics for name, one in kept.items()}, _DIVERSITY),
        descent_plot({name: one.descent for name, one in kept.items()}),
    ]
    main = next(one for one in trained if one.islands)
    losses = kept[main.name].knockouts["loss"]
    if len(losses):
        table, worst = _knockouts(main), np.argsort(-losses, kind="stable")[:_SHOWN_KNOCKOUTS]
        caption = (
            "The fitness lost in each knockout, sorted from the largest loss to the smallest. "
            "Curves are means over the champions, and bands show their range."
        )
        blocks += [
            "A knockout removes one gate or one hidden state from a champion, and scores it again "
            f"on the examples of its last stage. Of the {len(losses):,} knockouts in the champions "
            f"of '{main.name}', {np.count_nonzero(losses > 0):,} lower the fitness. "
            "The table shows the largest losses.",
            {name: [column[row] for row in worst] for name, column in table.items()},
            Plot("knockouts", caption, partial(draw_knockouts, _ranked_losses(kept))),
        ]
    return [Section("How the islands evolved", blocks)]


def _kept(trained: Sequence[Trained]) -> dict[str, IslandTables]:
    return {one.name: one.islands for one in trained if one.islands}


def _knockouts(trained: Trained) -> Table:
    """Name the parts. Network n of the committee is the champion of island n."""
    assert trained.islands is not None
    committee, found = trained.committee, trained.islands.knockouts
    reads = [gate_inputs(committee, network) for network in range(len(committee))]
    rows = list(zip(*(found[key].tolist() for key in ("island", "gate", "state")), strict=True))
    return {
        "island": found["island"],
        "part": [
            f"gate {gate + 1}" if gate >= 0 else state_name(committee, state)
            for _, gate, state in rows
        ],
        "reads": [
            "; ".join(reads[island - 1][gate]) if gate >= 0 else "" for island, gate, _ in rows
        ],
        "fitness": found["fitness"],
        "fitness_lost": found["loss"],
    }


def _ranked_losses(treatments: Mapping[str, IslandTables]) -> dict[str, Band]:
    bands = {}
    for name, one in treatments.items():
        islands, losses = one.knockouts["island"], one.knockouts["loss"]
        ranks = 1 + np.arange(len(islands)) - islands.searchsorted(islands)
        bands[name] = band(ranks, losses[np.lexsort((-losses, islands))])
    return bands
