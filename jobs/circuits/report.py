"""The sections of the report that the contacts and classify jobs share."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from textwrap import fill

import numpy as np

from ...engine.circuits import rules
from ...engine.circuits.scores import Tally, entries
from ...engine.circuits.trained import Trained
from ..contract import Listing, Plot, Section, Table
from . import figures
from .diagram import Wiring, draw_network
from .islands import island_sections
from .tables import (
    TOP_FEATURES,
    reliability_table,
    scores_table,
    sizes_table,
    usage_table,
)

_SHOWN_RULES = 15
_SHOWN_STAGES = 5


def circuit_sections(trained: Sequence[Trained], tally: Tally | None) -> list[Section]:
    """Return the sections. `tally` is None if there were no rows to test on."""
    sections = [] if tally is None else [_scores(trained, tally)]
    if len(trained[0].committee):
        sections.append(_usage(trained))
    if len(trained[0].committee) and trained[0].teacher is None:
        sections.append(_network(trained[0]))
    if histories := {one.name: one.history for one in trained if one.history is not None}:
        caption = "Learning curves: the mean over the islands, and their range."
        plot = Plot("learning", caption, partial(figures.draw_learning, histories))
        sections.append(Section("Training", [plot]))
    return sections + island_sections(trained)


def _scores(trained: Sequence[Trained], tally: Tally) -> Section:
    measures, listed = tally.measures(), list(entries(trained))
    ends = list(accumulate(len(entry.sizes) for entry in listed))
    by_stage: dict[str, dict[str, slice]] = {one.name: {} for one in trained}
    for entry, end in zip(listed, ends, strict=True):
        label = f"{entry.updates:,} updates" if entry.updates else "Final"
        by_stage[trained[entry.treatment].name][label] = slice(end - len(entry.sizes), end)
    finals = {name: [*stages.values()][-1] for name, stages in by_stage.items()}
    table = scores_table(trained, tally)
    sizes = np.array(table["networks"])

    def fmax(spans: dict[str, slice]) -> figures.Curves:
        return {label: (sizes[rows], measures["fmax"][rows]) for label, rows in spans.items()}

    def plot(name: str, caption: str, panels: dict[str, figures.Curves], measure: str) -> Plot:
        size = (6.4, 4.0) if len(panels) == 1 else (7.5, 2.7 * -(-len(panels) // 3) + 0.3)
        return Plot(name, caption, partial(figures.draw_by_size, panels, measure), size)

    classes = trained[0].committee.classes
    scope = f"for the class {classes[1]}" if len(classes) == 2 else "as means over the classes"
    named = "is given the committee's winning class"
    if trained[0].committee.calibrated and len(classes) == 2:
        named = f"is called {classes[1]} if its probability is above {tally.threshold:g}"
    main = finals[trained[0].name]
    three = {
        name.capitalize(): (sizes[main], measures[name][main])
        for name in measures
        if name != "accuracy"
    }
    blocks: list[str | Table | Plot] = [
        f"Every test row {named}. Scores are {scope}. As in "
        "Chapman et al. 2017, specificity means precision, and Fmax is half of F1: at most 0.5.",
        {key: [column[rows.stop - 1] for rows in finals.values()] for key, column in table.items()},
        plot("committee-size", f"Scores of {trained[0].name} by size.", {"": three}, "Score"),
    ]
    if staged := {name: spans for name, spans in by_stage.items() if len(spans) > 1}:
        panels = {name: fmax(_thinned(spans)) for name, spans in staged.items()}
        blocks.append(plot("stages", "Fmax with the champions of each stage.", panels, "Fmax"))
    if len(trained) > 1:
        caption = "Fmax of each treatment's final committee."
        blocks.append(plot("treatments", caption, {"": fmax(finals)}, "Fmax"))
    if trained[0].committee.calibrated:
        blocks.append(_reliability(trained, tally))
    return Section("Committee scores", blocks)


def _thinned(stages: dict[str, slice]) -> dict[str, slice]:
    step = -(-len(stages) // _SHOWN_STAGES)
    return dict([*stages.items()][::-step][::-1])


def _reliability(trained: Sequence[Trained], tally: Tally) -> Plot:
    caption = (
        "Reliability on the test rows, in ten bins, with 95% intervals that take the rows as "
        "independent. Calibrated scores follow the diagonal."
    )
    draw = partial(figures.draw_reliability, reliability_table(trained, tally))
    return Plot("reliability", caption, draw, (4.2, 4.2))


def _usage(trained: Sequence[Trained]) -> Section:
    main, sizes = trained[0], sizes_table(trained)
    test = (
        "it can change a score"
        if main.committee.calibrated
        else ("flipping one of its bits changes the network's answer to some training row")
    )
    return Section(
        "What the committee reads",
        [
            "A feature is wired to a network if it feeds a gate with a path to an output, which is "
            f"how the paper counts. It is effective if {test}.",
            Plot(
                "top-features",
                f"The features that most networks of {main.name} read.",
                partial(figures.draw_top_features, usage_table(main, TOP_FEATURES)),
            ),
            Plot(
                "usage-histogram",
                "How many features are read by so many networks.",
                partial(figures.draw_usage_histogram, main.usage.wired, main.usage.effective),
            ),
            {key: column for key, column in sizes.items() if not key.startswith("median")},
        ],
    )


def _network(trained: Trained) -> Section:
    """Show the first weighted network of gates, which weighs most, or the smallest voting one."""
    committee, reads = trained.committee, trained.usage.wired_features
    network = int(np.where(reads, reads, np.inf).argmin())
    if committee.calibrated:  # The columns of a trend read one bit each.
        gates = np.ptp(committee.networks.inputs, axis=1) > 0
        network = int(committee.networks.owners[gates.argmax()])
    wiring, found = Wiring.of(committee, network), rules(committee.take([network]))
    shown = sorted(found, key=lambda rule: -abs(rule.weight or 0))[:_SHOWN_RULES]
    which = "the first that was evolved" if committee.calibrated else "the smallest"
    caption = (
        f"Network {network + 1} of {trained.name}, {which}: {wiring.gates} gates that read "
        f"{len(wiring.features)} features."
    )
    return Section(
        "One network",
        [
            Plot("network", caption, partial(draw_network, wiring), wiring.size),
            f"{len(shown)} of its {len(found)} rules; tables/rules.csv has every network's. "
            "A missing value counts as the lowest, unless the rule says otherwise.",
            Listing("\n".join(fill(str(rule), 100, subsequent_indent="    ") for rule in shown)),
        ],
    )
