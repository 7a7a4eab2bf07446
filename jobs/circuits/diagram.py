"""One network as a diagram: features on the left, gates between, answers on the right."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...engine.circuits import Committee
from ...engine.circuits.evaluate import needed_columns
from ...engine.circuits.readable import state_name
from ..report.style import COLOURS, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMED_FEATURES = 160  # More would not be legible at any printed size.
_BLUE, _ORANGE, _GREEN, _RED = COLOURS[:4]


@dataclass(frozen=True)
class Wiring:
    """A network's gates that have a path to an output, and their wires."""

    features: list[str]
    states: list[str]
    gates: int
    reads: list[tuple[int, int]]  # (feature, gate)
    writes: list[tuple[int, int, bool]]  # (gate, state, whether it counts against the class)
    recalls: list[tuple[int, int]]  # (state, gate)

    @property
    def size(self) -> tuple[float, float]:
        """The figure's size in inches."""
        return 7.0, 1.5 + 0.1 * min(max(len(self.features), 15), _NAMED_FEATURES)

    @classmethod
    def of(cls, committee: Committee, network: int) -> Wiring:
        one = committee.take([network])
        networks, classes = one.networks, len(one.classes)
        live = needed_columns(networks, classes)
        gates = networks.keep_columns(live).gates()
        writes, wires = set(), set()
        for column, gate in zip(np.flatnonzero(live).tolist(), gates.tolist(), strict=True):
            wires |= {(source, gate) for source in networks.inputs[column].tolist()}
            state = int(networks.targets[column])
            veto = state % 2 == 1 and state < 2 * classes
            writes.add((gate, state, veto if one.weights is None else one.weights[column] < 0))
        reads = {(int(one.encoding.features[bit]), gate) for bit, gate in wires if bit >= 0}
        recalls = {(~bit, gate) for bit, gate in wires if bit < 0 and networks.steps[0] > 1}
        features = sorted({feature for feature, _ in reads})
        states = sorted({state for _, state, _ in writes} | {state for state, _ in recalls})
        return cls(
            [one.features[feature] for feature in features],
            [state_name(one, state) for state in states],
            len(set(gates.tolist())),
            sorted((features.index(feature), gate) for feature, gate in reads),
            sorted((gate, states.index(state), bool(against)) for gate, state, against in writes),
            sorted((states.index(state), gate) for state, gate in recalls),
        )


def draw_network(wiring: Wiring, figure: Figure) -> None:
    from matplotlib.collections import LineCollection

    # Place each node near the mean of its neighbours, which untangles most wires.
    states = (np.arange(len(wiring.states)) + 0.5) / max(len(wiring.states), 1)
    gates = _arranged(wiring.gates, [(gate, states[state]) for gate, state, _ in wiring.writes])
    features = _arranged(len(wiring.features), [(f, gates[gate]) for f, gate in wiring.reads])
    apart = 0.04 / wiring.size[1]  # A gate may count both for and against one state.
    plain = [((1, gates[g]), (1.6, states[s] - apart)) for g, s, bad in wiring.writes if not bad]
    against = [((1, gates[g]), (1.6, states[s] + apart)) for g, s, bad in wiring.writes if bad]
    axes = figure.subplots()
    wires: list[tuple[list[Any], str, str, str]] = [
        ([((0, features[f]), (1, gates[g])) for f, g in wiring.reads], "0.7", "-", "Input"),
        (plain, _BLUE, "-", "For the class"),
        (against, _ORANGE, "--", "Against it"),
        (
            [((1.6, states[s]), (1, gates[g])) for s, g in wiring.recalls],
            "0",
            ":",
            "Read in the next step",
        ),
    ]
    for lines, colour, dashes, kind in wires:
        if lines:
            drawn = LineCollection(lines, color=colour, ls=dashes, lw=0.6, label=kind, zorder=1)
            axes.add_collection(drawn)
    axes.scatter(
        np.zeros(len(features)),
        features,
        s=12,
        color=_GREEN,
        marker="o",
        clip_on=False,
        label="Feature",
    )
    axes.scatter(np.ones(len(gates)), gates, s=22, color=_RED, marker="s", label="Gate")
    axes.scatter(np.full(len(states), 1.6), states, s=90, color=_BLUE, marker="D", clip_on=False)
    label = partial(axes.annotate, textcoords="offset points", va="center")
    if len(features) <= _NAMED_FEATURES:
        for name, height in zip(wiring.features, features, strict=True):
            label(shortened(name), (0, height), (-5, 0), ha="right", fontsize=6)
    for name, height in zip(wiring.states, states, strict=True):
        label(shortened(name, 30), (1.6, height), (10, 0), fontsize=8)
    axes.set(xlim=(-0.015, 1.64), ylim=(1.005, -0.005))
    axes.set_axis_off()
    figure.legend(loc="outside upper center", ncols=6)


def _arranged(count: int, pulls: list[tuple[int, float]]) -> NDArray[np.float64]:
    """Space nodes evenly from 0 to 1, in the order of the mean of their `pulls`."""
    nodes, heights = np.array(pulls).reshape(-1, 2).T
    nodes = nodes.astype(int)
    means = np.bincount(nodes, heights, count) / np.bincount(nodes, minlength=count)
    return np.asarray((means.argsort(kind="stable").argsort() + 0.5) / max(count, 1))
