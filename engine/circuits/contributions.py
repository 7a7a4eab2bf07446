"""Explaining a weighted committee's answers, as parts that add up to each row's log-odds."""

from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.compiled import kernel
from .bits import unpack
from .committee import Committee
from .evaluate import KERNEL_ARITY
from .examples import ValueRows
from .readable import rules

_PATTERNS = 1 << KERNEL_ARITY
_BACKGROUND_ROWS = 1024


def pattern_shares(committee: Committee, values: ValueRows) -> NDArray[np.float32]:
    """Return how often each column's inputs take each pattern in some of these rows."""
    rows = values[np.arange(0, len(values), -(-len(values) // _BACKGROUND_ROWS))]
    flags = _flags(committee, rows)
    inputs = committee.networks.inputs
    patterns = sum(flags[inputs[:, slot]] << slot for slot in range(KERNEL_ARITY))
    shares = [np.mean(patterns == pattern, axis=1) for pattern in range(_PATTERNS)]
    return np.array(shares, np.float32).T


class Explainer:
    """Splits log-odds into an intercept, and a part for each rule or for each feature.

    Parameters
    ----------
    committee : Committee
        A weighted one.
    by_rule : bool
        If true, a rule's part is its weight where it holds, and 0 elsewhere. If false, a feature's
        part is its Shapley value, and the intercept is the mean log-odds of the background rows.
    background : ndarray of shape (columns, 16), optional
        The `pattern_shares` of the training rows. Left out, all patterns count the same.

    Attributes
    ----------
    parts : list of (int, str)
        The class and the name of each part. Of two classes, only the second has parts.
    """

    def __init__(
        self, committee: Committee, by_rule: bool, background: NDArray[np.float32] | None = None
    ) -> None:
        if committee.weights is None or committee.bias is None:
            raise ValueError("only a weighted committee has log-odds")
        networks, classes = committee.networks, len(committee.classes)
        labels = networks.targets // 2
        is_set = networks.tables[:, None] >> np.arange(_PATTERNS, dtype=np.uint64) & np.uint64(1)
        outputs = is_set * committee.weights.astype(float)[:, None]
        bias = committee.bias.astype(float)
        if by_rule:
            self._amounts = np.zeros((len(labels), _PATTERNS, KERNEL_ARITY))
            self._amounts[:, :, 0] = outputs
            owners = np.repeat(networks.owners[:, None], KERNEL_ARITY, axis=1)
            names = {
                one.network: f"rule {one.network + 1}: {one.condition}" for one in rules(committee)
            }
        else:
            owners = committee.encoding.features[networks.inputs].astype(np.int64)
            shares = np.full(outputs.shape, 1 / _PATTERNS) if background is None else background
            self._amounts = _shapley_values(outputs, shares, owners)
            bias += np.bincount(labels, (outputs * shares).sum(axis=1), classes)
            names = dict(enumerate(committee.features))
        # A class's parts follow its intercept, which has the owner -1.
        modelled, stride = np.arange(classes == 2, classes), owners.max(initial=0) + 2
        keys = labels[:, None] * stride + owners + 1
        distinct = np.union1d(keys, modelled * stride)
        self.parts = [
            (label, names[owner - 1] if owner else "intercept")
            for label, owner in zip(
                *(one.tolist() for one in divmod(distinct, stride)), strict=True
            )
        ]
        self._committee, self._places = committee, distinct.searchsorted(keys)
        self._start = np.zeros(len(distinct))
        self._start[distinct % stride == 0] = bias[modelled] - bias[0] * (classes == 2)

    def explain(self, values: ArrayLike) -> NDArray[np.float64]:
        """Return the parts of rows of shape (rows, features), in the shape (parts, rows)."""
        flags = _flags(self._committee, values)
        result = np.repeat(self._start[:, None], flags.shape[1], axis=1)
        inputs = np.array(self._committee.networks.inputs, np.int32, order="C")
        _add_parts(flags, inputs, self._amounts, self._places, result)
        return result


def _flags(committee: Committee, values: ArrayLike) -> NDArray[np.uint8]:
    return unpack(committee.encoding.encode(values), len(np.asarray(values))).view(np.uint8)


def _shapley_values(
    outputs: NDArray[np.float64], shares: NDArray[np.floating], features: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Share each column's output for each pattern among its inputs: shape (columns, 16, 4).

    Inputs that read one feature move together, and the first of them gets the feature's part.
    """
    patterns, slots = np.arange(_PATTERNS), np.arange(KERNEL_ARITY)
    # means[column, known, pattern]: the mean output if only the inputs in `known` are the row's.
    means = np.stack(
        [
            np.einsum(
                "cpb,cb->cp", outputs[:, patterns[:, None] & known | patterns & ~known], shares
            )
            for known in patterns
        ],
        axis=1,
    )
    alike = features[:, :, None] == features[:, None, :]
    groups = (alike @ (1 << slots)) * (alike.argmax(axis=2) == slots)
    columns, orders = np.arange(len(outputs)), list(permutations(slots))
    parts = np.zeros((len(outputs), _PATTERNS, KERNEL_ARITY))
    for order in orders:
        known = np.zeros(len(outputs), np.int64)
        for slot in order:
            before, known = known, known | groups[:, slot]
            parts[:, :, slot] += means[columns, known] - means[columns, before]
    return parts / len(orders)


@kernel(_nrt=False)
def _add_parts(
    flags: NDArray[np.uint8],
    inputs: NDArray[np.int32],
    amounts: NDArray[np.float64],
    places: NDArray[np.intp],
    parts: NDArray[np.float64],
) -> None:
    for column in range(len(inputs)):
        bits = inputs[column]
        a, b, c, d = flags[bits[0]], flags[bits[1]], flags[bits[2]], flags[bits[3]]
        for slot in range(KERNEL_ARITY):
            if slot and bits[slot] == bits[0]:  # The first input has its part.
                continue
            part, own = parts[places[column, slot]], amounts[column, :, slot]
            for row in range(len(part)):
                part[row] += own[a[row] | b[row] << 1 | c[row] << 2 | d[row] << 3]
