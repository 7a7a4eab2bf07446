"""An evolved Markov network, to run, read and export. It needs NumPy alone."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class MarkovNetwork:
    """Gates between binary states, which are numbered sensors first, then actions, then hidden.

    In an update every gate reads the sensors and the old hidden states, and its outputs are ORed
    into the new actions and hidden states. An action reads as 0, and a sensor cannot be written.

    Attributes
    ----------
    sensors, actions, hidden : int
        How many states there are of each kind.
    inputs : ndarray of int, shape (gates, gate inputs)
        The states that each gate reads. Input j is bit j of the number of a row of its table.
    outputs : ndarray of int, shape (gates, gate outputs)
        The states that each gate writes.
    tables : ndarray of float, shape (gates, 2 ** gate inputs, gate outputs)
        The probability that each output is 1, given the row. It is 0 or 1 in a deterministic gate.
    """

    sensors: int
    actions: int
    hidden: int
    inputs: NDArray[np.int64]
    outputs: NDArray[np.int64]
    tables: NDArray[np.float64]

    def step(
        self, sensors: int, memory: int = 0, rng: np.random.Generator | None = None
    ) -> tuple[int, int]:
        """Update the network once.

        Parameters
        ----------
        sensors : int
            The sensor bits, as a world's ``sense`` returns them.
        memory : int
            The hidden states' bits: 0 at the start of an episode, and then what `step` returned.
        rng : numpy.random.Generator, optional
            The random numbers for probabilistic gates. By default, an unseeded generator.

        Returns
        -------
        actions, memory : int
            The action bits, as a world's ``act`` takes them, and the new hidden states.
        """
        if not 0 <= sensors < 1 << self.sensors:
            raise ValueError(f"sensors must lie between 0 and {(1 << self.sensors) - 1}")
        first_hidden = self.sensors + self.actions
        old = np.uint64(int(sensors) | int(memory) << first_hidden)
        bits = (old >> self.inputs.astype(np.uint64)).astype(np.int64) & 1
        chances = self.tables[np.arange(len(bits)), bits @ (1 << np.arange(bits.shape[1]))]
        draws = np.random.default_rng(rng).random(chances.shape) if (chances % 1).any() else 0
        new = sum(1 << state for state in set(self.outputs[draws < chances].tolist()))
        return new >> self.sensors & ((1 << self.actions) - 1), new >> first_hidden

    def run(self, sensors: Iterable[int], rng: np.random.Generator | None = None) -> list[int]:
        """Play one episode of fixed sensor readings, from an empty memory.

        Parameters
        ----------
        sensors : iterable of int
            The sensor bits at each step.
        rng : numpy.random.Generator, optional
            The random numbers for probabilistic gates.

        Returns
        -------
        list of int
            The action bits at each step.
        """
        memory, answers = 0, []
        for reading in sensors:
            actions, memory = self.step(reading, memory, rng)
            answers.append(actions)
        return answers

    def state_names(self) -> list[str]:
        """Name the states.

        Returns
        -------
        list of str
            A name such as ``"sensor 0"`` or ``"hidden 3"`` for each state, in order.
        """
        kinds = {"sensor": self.sensors, "action": self.actions, "hidden": self.hidden}
        return [f"{kind} {number}" for kind, count in kinds.items() for number in range(count)]

    def wires(self) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        """List the connections that have a path to an action.

        Returns
        -------
        reads : list of (int, int)
            Pairs of a state and a gate that reads it.
        writes : list of (int, int)
            Pairs of a gate and a state that it writes.
        """
        first_hidden = self.sensors + self.actions
        writes = {
            (int(gate), int(self.outputs[gate, output]))
            for gate, output in np.argwhere(self.tables.any(axis=1))
            if self.outputs[gate, output] >= self.sensors
        }
        readable = {*range(self.sensors)} | {state for _, state in writes if state >= first_hidden}
        needed = {*range(self.sensors, first_hidden)}
        while True:
            gates = {gate for gate, state in writes if state in needed}
            reads = {(s, g) for g in gates for s in self.inputs[g].tolist() if s in readable}
            if needed >= (read := {state for state, _ in reads}):
                return sorted(reads), sorted(wire for wire in writes if wire[1] in needed)
            needed |= read

    def to_graphviz(self) -> str:
        """Export the `wires` for Graphviz.

        Returns
        -------
        str
            A graph in the DOT language, which ``dot -Tpdf`` draws.
        """
        names, (reads, writes) = self.state_names(), self.wires()
        styles = {"sensor": "invhouse", "action": "house", "hidden": "ellipse"}
        shown = {*range(self.sensors + self.actions)} | {state for _, state in writes}
        lines = [
            "rankdir=LR",
            *(f'"{names[state]}" [shape={styles[names[state][:6]]}]' for state in sorted(shown)),
            *(f'"gate {gate}" [shape=box]' for gate in sorted({gate for gate, _ in writes})),
            *(f'"{names[state]}" -> "gate {gate}"' for state, gate in reads),
            *(f'"gate {gate}" -> "{names[state]}"' for gate, state in writes),
        ]
        return "digraph network {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"

    def to_json(self) -> str:
        """Export the whole network.

        Returns
        -------
        str
            JSON with the numbers of ``sensors``, ``actions`` and ``hidden`` states, and a list of
            ``gates``. Each gate has its ``inputs``, ``outputs`` and ``table``.
        """
        gates = [
            {"inputs": inputs.tolist(), "outputs": outputs.tolist(), "table": table.tolist()}
            for inputs, outputs, table in zip(self.inputs, self.outputs, self.tables, strict=True)
        ]
        sizes = {"sensors": self.sensors, "actions": self.actions, "hidden": self.hidden}
        return json.dumps(sizes | {"gates": gates}) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read an exported network.

        Parameters
        ----------
        text : str
            What `to_json` returned, or the content of a file ``champions/*.json``.

        Returns
        -------
        MarkovNetwork
            The network.
        """
        keys = json.loads(text)
        gates = keys.pop("gates")
        if not gates:
            nothing = np.zeros((0, 1), np.int64)
            return cls(**keys, inputs=nothing, outputs=nothing, tables=np.zeros((0, 2, 1)))
        inputs, outputs = (np.array([g[part] for g in gates]) for part in ("inputs", "outputs"))
        tables = np.array([gate["table"] for gate in gates], float)
        return cls(**keys, inputs=inputs, outputs=outputs, tables=tables)
