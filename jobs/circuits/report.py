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

    def f1(spans: dict[str, slice]) -> figures.Curves:
        return {label: (sizes[rows], measures["f1"][rows]) for label, rows in spans.items()}

    def plot(name: str, caption: str, panels: dict[str, figures.Curves], measure: str) -> Plot:
        size = (6.4, 4.0) if len(panels) == 1 else (7.5, 2.7 * -(-len(panels) // 3) + 0.3)
        return Plot(name, caption, partial(figures.draw_by_size, panels, measure), size)

    classes = trained[0].committee.classes
    scope = f"for the class {classes[1]}" if len(classes) == 2 else "as means over the classes"
    calibrated = trained[0].committee.calibrated
    rule = "its most probable class" if calibrated else "the class with the most votes"
    if calibrated and len(classes) == 2:
        rule = f"the class {classes[1]} if its probability is above {tally.threshold:g}"
    text = f"Each test row is assigned {rule}. Precision, recall and F1 are given {scope}."
    shown = ["treatment", "networks", "precision", "recall", "f1", "accuracy"]
    if not calibrated:
        text += (
            " For a comparison with Chapman et al. 2017, note that its specificity is precision, "
            "its sensitivity is recall, and its Fmax is half of F1."
        )
        shown = [shown[0], "updates", *shown[1:], "fmax"]
    main = finals[trained[0].name]
    curves = {
        name.capitalize(): (sizes[main], measures[name][main])
        for name in ("precision", "recall", "f1")
    }
    caption = f"Test scores of the committee '{trained[0].name}', as networks are added to it."
    blocks: list[str | Table | Plot] = [
        text,
        {key: [table[key][rows.stop - 1] for rows in finals.values()] for key in shown},
        plot("committee-size", caption, {"": curves}, "Score"),
    ]
    if staged := {name: spans for name, spans in by_stage.items() if len(spans) > 1}:
        panels = {name: f1(_thinned(spans)) for name, spans in staged.items()}
        blocks.append(
            plot("stages", "F1 of the champions at each stage of evolution.", panels, "F1")
        )
    if len(trained) > 1:
        caption = "F1 of each treatment's final committee."
        blocks.append(plot("treatments", caption, {"": f1(finals)}, "F1"))
    if calibrated:
        blocks.append(_reliability(trained, tally))
    return Section("Committee scores", blocks)


def _thinned(stages: dict[str, slice]) -> dict[str, slice]:
    step = -(-len(stages) // _SHOWN_STAGES)
    return dict([*stages.items()][::-step][::-1])


def _reliability(trained: Sequence[Trained], tally: Tally) -> Plot:
    caption = (
        "Calibration on the test rows, in ten bins. The 95% intervals assume that rows are "
        "independent. Well-calibrated probabilities lie on the diagonal."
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
                f"The features that are read by the most networks in '{main.name}'.",
                partial(figures.draw_top_features, usage_table(main, TOP_FEATURES)),
            ),
            Plot(
                "usage-histogram",
                "The distribution of the number of networks that read a feature.",
                partial(figures.draw_usage_histogram, main.usage.wired, main.usage.effective),
            ),
            {key: column for key, column in sizes.items() if not key.startswith("median")},
        ],
    )


def _network(trained: Trained) -> Section:
    """Show the first weighted network, which matters most, or else the smallest voting network."""
    committee, reads = trained.committee, trained.usage.wired_features
    network = int(np.where(reads, reads, np.inf).argmin())
    if committee.calibrated:  # The columns of a trend read one bit each.
        gates = np.ptp(committee.networks.inputs, axis=1) > 0
        network = int(committee.networks.owners[gates.argmax()])
    wiring, found = Wiring.of(committee, network), rules(committee.take([network]))
    shown = sorted(found, key=lambda rule: -abs(rule.weight or 0))[:_SHOWN_RULES]
    some = f"top {len(shown)} of {len(found)} " * (len(shown) < len(found))
    which = "the first that was evolved" if committee.calibrated else "the smallest"
    caption = (
        f"Network {network + 1} of '{trained.name}', {which}. Its {wiring.gates} gates read "
        f"{len(wiring.features)} features."
    )
    return Section(
        "One network",
        [
            Plot("network", caption, partial(draw_network, wiring), wiring.size),
            f"The network's {some}rules are listed below. All networks' rules are in "
            "tables/rules.csv. "
            "A missing value counts as lower than any other, unless the rule says otherwise.",
            Listing("\n".join(fill(str(rule), 100, subsequent_indent="    ") for rule in shown)),
        ],
    )
