"""What a champion loses without one of its gates or hidden states."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..circuits import Networks
from ..circuits.evaluate import answers, needed_columns
from .fitness import fitness_of
from .samples import StageExamples

_BATCH_BYTES = 1 << 22  # The networks and answers of the knockouts that are tried together.


@dataclass(frozen=True)
class Knockouts:
    """A row for each live gate of a network, then for each hidden state that they write to."""

    gate: NDArray[np.int64]  # as `Networks.gates` numbers the live columns; -1 for a state
    state: NDArray[np.int64]  # -1 for a gate
    fitness: NDArray[np.float64]  # without that part
    loss: NDArray[np.float64]  # the whole network's fitness minus `fitness`


def knock_out(network: Networks, examples: StageExamples, kind: int) -> Knockouts:
    """Score one network without each part in turn, by the fitness function number `kind`.

    A gate that is knocked out writes nothing, and a hidden state stays 0. Copies of a gate that
    read the same inputs are knocked out together.
    """
    classes = len(examples.sizes)
    live = network.keep_columns(needed_columns(network, classes))
    gate_of = live.gates()
    gates, states = np.unique(gate_of), np.unique(live.targets[live.targets >= 2 * classes])
    kept = np.vstack(  # The first row is the whole network.
        [np.ones(len(gate_of), bool), gate_of != gates[:, None], live.targets != states[:, None]]
    )
    batch = max(1, _BATCH_BYTES // (examples.members.nbytes + 64 * len(gate_of)))
    score = getattr(fitness_of, "py_func", fitness_of)  # Compiled, only kernels can call it.
    scores = []
    for masks in np.split(kept, range(batch, len(kept), batch)):
        variants = live.take(np.zeros(len(masks), int)).keep_columns(masks.ravel())
        given = answers(variants, examples.bits, classes)
        hits_and_answers = [
            np.bitwise_count(given & rows).sum(axis=2) for rows in (examples.members, examples.real)
        ]
        scores += [score(kind, one, examples.sizes) for one in np.stack(hits_and_answers, axis=2)]
    fitness = np.array(scores[1:], np.float64)
    return Knockouts(
        np.append(gates, np.full(len(states), -1)),
        np.append(np.full(len(gates), -1), states),
        fitness,
        scores[0] - fitness,
    )
