"""A slow and obvious evaluator of genomes in worlds, and random worlds to try it on."""

WORLD = """
import numpy as np

SENSORS, ACTIONS, EPISODES, STEPS = {sensors}, {actions}, {episodes}, {steps}
STATE = np.zeros((2, 2), np.{dtype})
PLACES = {places}
tables = np.random.default_rng({seed})
NEXT = tables.integers(PLACES, size=(PLACES, 5))
SEEN = tables.integers(1 << SENSORS, size=PLACES)
PAY = (tables.normal(size=PLACES) * (tables.random(PLACES) < 0.5)).tolist()


def start(state, episode, rng):
    state[0, 0] = rng.integers(PLACES) if {random} else episode % PLACES


def place(state):
    return int(state[0, 0] + state[1, 1]) % PLACES


def sense(state):
    return SEEN[place(state)]


def act(state, actions, step):
    state[0, 0] = NEXT[place(state), actions % 5]
    state[1, 1] = (state[1, 1] + actions % 7) % {memory}
    return PAY[place(state)] if step % 3 != 1 else 0.0
"""


def read_gates(sites, evolution, states):
    """Return each gene's inputs, outputs and, by row and output, its chances of a 1."""
    ins, outs, gates = evolution.gate_inputs, evolution.gate_outputs, []
    for first in range(0, len(sites), evolution.gene_sites):
        gene = sites[first : first + evolution.gene_sites].tolist()
        if gene[:2] == [42, 213]:
            addresses = [site % states for site in gene[4 : 4 + ins + outs]]
            rest = gene[4 + ins + outs :]
            if evolution.gate_type == "probabilistic":
                chances = [min(max((site - 12288) // 64, 0), 128) / 128 for site in rest]
                table = [chances[row * outs : (row + 1) * outs] for row in range(2**ins)]
            else:
                table = [[site >> j & 1 for j in range(outs)] for site in rest]
            gates.append((addresses[:ins], addresses[ins:], table))
    return gates


def fitness(world, gates, hidden, rng, *, silent=None, noise=None):
    """`world` holds the file's names. ``noise(step, gate, output, episode)`` lies in [0, 1)."""
    sensors, actions = world["SENSORS"], world["ACTIONS"]
    starts = [world["STATE"].copy() for _ in range(world["EPISODES"])]
    for episode, state in enumerate(starts):
        world["start"](state, episode, rng)
    totals = []
    for episode, state in enumerate(starts):
        memory, total = [0] * hidden, 0.0
        for step in range(world["STEPS"]):
            sensed = int(world["sense"](state))
            old = [sensed >> bit & 1 for bit in range(sensors)] + [0] * actions + memory
            if silent is not None:
                old[silent] = 0
            new = [0] * len(old)
            for gate, (inputs, outputs, table) in enumerate(gates):
                row = table[sum(old[source] << j for j, source in enumerate(inputs))]
                for j, target in enumerate(outputs):
                    new[target] |= (noise(step, gate, j, episode) if noise else 0) < row[j]
            memory = new[sensors + actions :]
            taken = sum(new[sensors + bit] << bit for bit in range(actions))
            total += world["act"](state, taken, step)
        totals.append(total)
    return sum(totals) / len(totals)


def gate_noise(key):
    """The fast evaluator's random numbers: SplitMix64 for a column, then lowbias32."""

    def noise(step, gate, output, episode):
        word = (key + (step << 32) + 8 * gate + output + 0x9E3779B97F4A7C15) % 2**64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        word = ((word ^ word >> 31) + episode) % 2**32
        word = (word ^ word >> 16) * 0x7FEB352D % 2**32
        word = (word ^ word >> 15) * 0x846CA68B % 2**32
        return word / 2**32

    return noise
