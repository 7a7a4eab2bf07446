"""A kinetic model of macrostates, with or without memory, held as its relaxation modes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..trajectories import Floats, Ints

_CLOSEST_TO_ONE = 1 - 1e-12
_SCALING_ROUNDS, _BOUNDING_ROUNDS = 30, 3
_RANGE_OF_SUMMED = 0.01, 3.0


@dataclass(frozen=True)
class Projection:
    """A reversible model of M macrostates. Times are in frames.

    A stack of bootstrap replicates has one more axis in front, in every array and every result.

    Attributes
    ----------
    shares : ndarray of shape (M,)
        The share of frames that bear each macrostate's label, at equilibrium.
    eigenvalues : ndarray of shape (M - 1,)
        How much of each process is left after one lag, slowest first.
    amplitudes : ndarray of shape (M, M - 1)
        How each process shows in the macrostates, as a vector of the symmetrised transition matrix.
        Without memory these are orthonormal. Brief recrossings make them shorter.
    lag : int
        The lag in frames.
    rotation : ndarray of shape (M, M), optional
        Takes these vectors from the labels to the states behind them, if some frames are
        mislabelled. All replicates share it.
    """

    shares: Floats
    eigenvalues: Floats
    amplitudes: Floats
    lag: int
    rotation: Floats | None = None

    @classmethod
    def stack(cls, parts: Sequence["Projection"], like: "Projection") -> "Projection":
        """Join models into one stack.

        Parameters
        ----------
        parts : sequence of Projection
            Single models, or stacks of them. There may be none.
        like : Projection
            A single model, which gives the size, the lag and the rotation.

        Returns
        -------
        Projection
            With a first axis of replicates.
        """

        def joined(name: str) -> Floats:
            shape = getattr(like, name).shape
            arrays = [getattr(part, name).reshape(-1, *shape) for part in parts]
            return np.concatenate([np.zeros((0, *shape)), *arrays])

        return cls(
            joined("shares"), joined("eigenvalues"), joined("amplitudes"), like.lag, like.rotation
        )

    @property
    def populations(self) -> Floats:
        """The equilibrium population of each macrostate, of shape (M,)."""
        if self.rotation is None:
            return self.shares
        return (np.sqrt(self.shares) @ self.rotation.T) ** 2

    @property
    def timescales(self) -> Floats:
        """The relaxation times, of shape (M - 1,); NaN for a process that is over within a lag."""
        positive = np.where(self.eigenvalues > 1e-12, self.eigenvalues, np.nan)
        timescales: Floats = -self.lag / np.log(positive.clip(max=_CLOSEST_TO_ONE))
        return timescales

    @property
    def eigenvectors(self) -> Floats:
        """Each process as a row, of shape (M - 1, M). Its signs show which macrostates exchange."""
        vectors: Floats = self.amplitudes.swapaxes(-1, -2) / np.sqrt(self.shares)[..., None, :]
        return vectors

    @property
    def transition_matrix(self) -> Floats:
        """The lasting transitions in one lag, without brief recrossings, of shape (M, M).

        Rows sum to 1. Entries between macrostates that do not touch can be slightly negative.
        """
        return _matrix(self.populations, self.modes(), self.eigenvalues)

    def predict(self, steps: int) -> Floats:
        """Return the transition probabilities over several lags, including brief recrossings.

        Parameters
        ----------
        steps : int
            The number of lags.

        Returns
        -------
        ndarray of shape (M, M)
            The probability of being in the column's macrostate, after starting in the row's.
        """
        return _matrix(self.shares, self.amplitudes, self.eigenvalues**steps)

    def staying(self, steps: Ints) -> Floats:
        """Return the probability of being in the same macrostate after several lags.

        Parameters
        ----------
        steps : ndarray of int, shape (steps,)
            The numbers of lags.

        Returns
        -------
        ndarray of shape (steps, M)
            The diagonals of `predict`.
        """
        left = self.eigenvalues[..., None, :] ** steps[:, None]
        chances: Floats = self.shares[..., None, :] + left @ self.amplitudes.swapaxes(-1, -2) ** 2
        return chances

    def flows(self, summed: Floats) -> Floats:
        """Return the symmetric ``pi_I T_IJ`` of the nearest chain that the data could have made.

        It has no negative entry, and none far above the `summed` flows, so it never joins
        macrostates that the data do not. Clipping would change the slow processes, so the entries
        are then scaled until each again has the model's round-trip time between its macrostates.
        Round trips are stable where the model's one-way times are not: beside a far slower process,
        noise can even make those negative.

        Parameters
        ----------
        summed : ndarray of shape (M, M)
            The microstates' equilibrium flows, summed by macrostate.

        Returns
        -------
        ndarray of shape (M, M)
            Its rows sum to `populations`.
        """
        populations, identity = self.populations[..., None], np.eye(len(summed))
        least, most = (share * summed * (1 - identity) for share in _RANGE_OF_SUMMED)
        links = (populations * self.transition_matrix).clip(least, most)
        wanted = self._possible_round_trips()
        for _ in range(_SCALING_ROUNDS):
            links *= (_round_trips(passage_steps(links, self.populations)) / wanted).clip(0.1, 10)
            links = links.clip(1e-4 * least, most)  # The floor keeps the chain connected.
        room = populations / np.maximum(links.sum(axis=-1, keepdims=True), populations)
        links *= np.minimum(room, room.swapaxes(-1, -2))
        staying = (populations - links.sum(axis=-1, keepdims=True)).clip(min=0)
        flows: Floats = links + identity * staying
        return flows

    def _possible_round_trips(self) -> Floats:
        """Return the round-trip times in lags, less any part that no Markov chain could have.

        A process of lifetime L adds L times its eigenvector's squared difference to a round trip R.
        In a chain, that part is under R^2 / L. Mislabelled frames break this bound: they leak a
        very slow process into the difference between two macrostates that exchange quickly.
        """
        lifetimes = 1 / (1 - self.eigenvalues.clip(max=_CLOSEST_TO_ONE))
        vectors = self.modes() / np.sqrt(self.populations)[..., None]
        trips: Floats = np.array(np.inf)
        for _ in range(_BOUNDING_ROUNDS):
            bound, trips = trips**2, np.eye(vectors.shape[-2])
            for k in range(vectors.shape[-1]):
                lifetime = lifetimes[..., k, None, None]
                gaps = vectors[..., :, None, k] - vectors[..., None, :, k]
                trips = trips + np.minimum(lifetime * gaps**2, bound / lifetime)
        return trips

    def modes(self) -> Floats:
        """Return the eigenvectors of the symmetrised `transition_matrix`.

        Returns
        -------
        ndarray of shape (M, M - 1)
            The orthonormal columns that are nearest to `amplitudes`, after any `rotation`.
        """
        modes = nearest_orthonormal(self.amplitudes)
        return modes if self.rotation is None else self.rotation @ modes


def passage_steps(flows: Floats, populations: Floats) -> Floats:
    """Return the mean first-passage times in lags of a reversible chain, or of a stack of them."""
    laplacian = np.eye(flows.shape[-1]) * flows.sum(axis=-1, keepdims=True) - flows
    visits: Floats = np.linalg.inv(laplacian + populations[..., None] * populations[..., None, :])
    return visits.diagonal(axis1=-2, axis2=-1)[..., None, :] - visits


def _round_trips(times: Floats) -> Floats:
    """Add the times there and back. The diagonal is set to 1, to avoid dividing by zero."""
    trips: Floats = times + times.swapaxes(-1, -2) + np.eye(times.shape[-1])
    return trips


def nearest_orthonormal(columns: Floats) -> Floats:
    """Return the orthonormal columns that differ least from these."""
    left, _, right = np.linalg.svd(columns, full_matrices=False)
    nearest: Floats = left @ right
    return nearest


def _matrix(populations: Floats, vectors: Floats, values: Floats) -> Floats:
    root = np.sqrt(populations)[..., None, :]
    symmetric = (vectors * values[..., None, :]) @ vectors.swapaxes(-1, -2)
    matrix: Floats = root**2 + symmetric * root / root.swapaxes(-1, -2)
    return matrix
