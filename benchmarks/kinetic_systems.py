"""Synthetic systems whose kinetics are known exactly."""

from typing import NamedTuple

import numba
import numpy as np


class System(NamedTuple):
    """A hidden chain, how its states show as microstates, and the states at each basin's heart."""

    transitions: np.ndarray
    emissions: np.ndarray
    basins: np.ndarray
    hearts: list
    lag: int

    def simulate(self, frames, runs, seed):
        """Return runs that start at equilibrium."""
        random = np.random.default_rng(seed)
        values, vectors = np.linalg.eig(self.transitions.T)
        start = np.abs(vectors[:, values.real.argmax()].real)
        starts = random.choice(len(start), runs, p=start / start.sum())
        tables = self.transitions.cumsum(axis=1), self.emissions.cumsum(axis=1)
        return [_walk(*tables, state, random.random((frames, 2))) for state in starts]

    def timescales(self):
        values = np.sort(np.linalg.eigvals(self.transitions).real)[::-1]
        return -1 / np.log(values[1 : len(self.hearts)])

    def passage_times(self):
        """Return the mean time from the heart of each basin to the heart of each other one."""
        times = np.zeros((len(self.transitions), len(self.hearts)))
        for column, heart in enumerate(self.hearts):
            rest = ~np.isin(np.arange(len(times)), heart)
            system = np.eye(rest.sum()) - self.transitions[rest][:, rest]
            times[rest, column] = np.linalg.solve(system, np.ones(rest.sum()))
        return np.array([times[heart].mean(axis=0) for heart in self.hearts])


@numba.njit
def _walk(transitions, emissions, state, draws):
    labels = np.empty(len(draws), np.int32)
    for frame in range(len(draws)):
        state = min(np.searchsorted(transitions[state], draws[frame, 0]), len(transitions) - 1)
        labels[frame] = np.searchsorted(emissions[state], draws[frame, 1])
    return np.minimum(labels, emissions.shape[1] - 1)


def wells(count=3, barrier=4.0, blur=0.0, cells=20, lag=5):
    """Diffusion in a row of tilted wells, seen through Gaussian noise of `blur` grid cells."""
    places = (np.arange(count * cells) + 0.5) / cells
    energy = barrier / 2 * np.cos(2 * np.pi * places) + 0.4 * places
    steps = np.eye(len(places), k=1) + np.eye(len(places), k=-1)
    step = steps * np.exp(-(energy - energy[:, None]).clip(min=0)) / 3
    step += np.diag(1 - step.sum(axis=1))
    emissions = np.exp(-0.5 * ((places - places[:, None]) * cells / (blur + 1e-9)) ** 2)
    # A heart is the bottom of a well, up to half of kT.
    hearts = [
        np.flatnonzero(x < x.min() + 0.5) + cells * i for i, x in enumerate(np.split(energy, count))
    ]
    return System(
        np.linalg.matrix_power(step, 5),
        emissions / emissions.sum(axis=1, keepdims=True),
        places.astype(int),
        hearts,
        lag,
    )


def noisy_labels(count=3, noise=0.1, members=10, lifetime=200, seed=0, lag=2, spread=0.5):
    """Basins that show as a random member, or in a share `noise` of frames as any microstate."""
    random = np.random.default_rng(seed)
    depth = random.lognormal(0, spread, count)
    links = np.triu(random.lognormal(0, spread, (count, count)), 1)
    links *= (random.random(links.shape) < 3 / count) | np.eye(count, k=1, dtype=bool)
    rates = (links + links.T) / depth[:, None]
    rates /= lifetime * rates.sum(axis=1).mean()
    basins = np.arange(count * members) // members
    emissions = (1 - noise) * (basins == np.arange(count)[:, None]) / members + noise / len(basins)
    return System(
        rates + np.diag(1 - rates.sum(axis=1)), emissions, basins, [[i] for i in range(count)], lag
    )


def nested_basins():
    """Two pairs of basins with noisy labels. The flow between the pairs is 500 times smaller."""
    flows = np.diag([0.01, 2e-5, 0.01], k=1)
    rates = (flows + flows.T) / np.array([0.4, 0.1, 0.3, 0.2])[:, None]
    return noisy_labels(4)._replace(transitions=rates + np.diag(1 - rates.sum(axis=1)))
