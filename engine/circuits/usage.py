"""Which features a committee reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .bits import Bits, bit_rows
from .committee import Committee
from .evaluate import answers, needed_columns
from .networks import Networks
from .truth_tables import without_idle_inputs


@dataclass(frozen=True)
class Usage:
    """How many networks read each feature, and how much each reads. See `feature_usage`.

    Attributes
    ----------
    wired, effective : ndarray of int, shape (features,)
        The number of networks in which each feature is wired, and effective.
    wired_bits, effective_bits : ndarray of int, shape (networks,)
        The number of such input bits in each network.
    wired_features, effective_features : ndarray of int, shape (networks,)
        The number of such features in each network.
    """

    wired: NDArray[np.int64]  # [features]
    effective: NDArray[np.int64]  # [features]
    wired_bits: NDArray[np.int64]  # [networks], as are the rest
    wired_features: NDArray[np.int64]
    effective_bits: NDArray[np.int64]
    effective_features: NDArray[np.int64]

    @staticmethod
    def join(
        parts: Sequence["Usage"], places: Sequence[Sequence[int]] | None = None, features: int = 0
    ) -> "Usage":
        """Combine the usage of several committees.

        Parameters
        ----------
        parts : sequence of Usage
            The usage of each.
        places : sequence of sequences of int, optional
            If their features differ: for each committee, the indices of its features among all.
        features : int, optional
            With `places`, the total number of features.

        Returns
        -------
        Usage
            The usage of the pooled committee.
        """
        wired, effective = np.zeros((2, features or len(parts[0].wired)), np.int64)
        for number, part in enumerate(parts):
            own = slice(None) if places is None else list(places[number])
            wired[own] += part.wired
            effective[own] += part.effective
        return Usage(
            wired,
            effective,
            np.concatenate([part.wired_bits for part in parts]),
            np.concatenate([part.wired_features for part in parts]),
            np.concatenate([part.effective_bits for part in parts]),
            np.concatenate([part.effective_features for part in parts]),
        )


def feature_usage(committee: Committee, examples: Bits | None = None) -> Usage:
    """Count the networks that read each feature, in two ways.

    An input is *wired* if its gate has a path to an output, which is the paper's count. It is
    *effective* if the truth tables on that path depend on it. One gate of a voting network can
    also mask another, so given `examples`, as ``committee.encoding.encode(values)``, flipping the
    input must change the network's answer to at least one of them (or to their all-zero padding).

    Parameters
    ----------
    committee : Committee
        A trained committee.
    examples : ndarray of uint64, shape (bits, words), optional
        Encoded rows on which to try each input of a voting network.

    Returns
    -------
    Usage
        ``wired`` and ``effective``, of shape (features,), count networks. The other attributes,
        of shape (networks,), count the bits and the features that each network reads.
    """
    networks, classes = committee.networks, len(committee.classes)
    wired = _reads(networks.keep_columns(needed_columns(networks, classes)))
    if committee.weights is not None:
        networks = networks.keep_columns(committee.weights != 0)
    networks = without_idle_inputs(networks)
    effective = _reads(networks.keep_columns(needed_columns(networks, classes)))
    if examples is not None and not committee.calibrated:
        effective = effective[_changes_an_answer(networks, effective, examples, classes)]

    def counts(reads: NDArray[np.int64]) -> list[NDArray[np.int64]]:
        pairs = _distinct(reads[:, 0], committee.encoding.features[reads[:, 1]])
        return [
            np.bincount(pairs[:, 1], minlength=len(committee.features)),
            np.bincount(reads[:, 0], minlength=len(committee)),
            np.bincount(pairs[:, 0], minlength=len(committee)),
        ]

    plain, strict = counts(wired), counts(effective)
    return Usage(plain[0], strict[0], *plain[1:], *strict[1:])


def _reads(networks: Networks) -> NDArray[np.int64]:
    """List the distinct (network, bit) pairs, in order."""
    columns, places = np.nonzero(networks.inputs >= 0)
    return _distinct(networks.owners[columns], networks.inputs[columns, places])


def _distinct(first: NDArray[np.int64], second: NDArray[np.int32]) -> NDArray[np.int64]:
    keys = np.sort(first << 32 | second)
    return np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], 1 << 32))


def _changes_an_answer(
    networks: Networks, reads: NDArray[np.int64], examples: Bits, classes: int
) -> NDArray[np.bool_]:
    changes = np.zeros(len(reads), bool)
    for network in range(len(networks)):
        mine = np.flatnonzero(reads[:, 0] == network)
        bits, count = reads[mine, 1], len(mine)
        rows = bit_rows(2 * count, examples.shape[1])
        rows[:count] = examples[bits]
        rows[count:] = ~rows[:count]
        # Copy k of the network reads its k-th bit flipped; the last copy is the network itself.
        local = np.full(len(examples), -1)
        local[bits] = np.arange(count)
        one = networks.take([network])
        copies = one.keep_columns(needed_columns(one, classes)).renumber(local)
        copies = copies.take(np.zeros(count + 1, int))
        flipped = copies.inputs + count * (copies.inputs == copies.owners[:, None])
        given = answers(replace(copies, inputs=flipped), rows, classes)
        changes[mine] = (given[:-1] != given[-1]).any(axis=(1, 2))
    return changes
