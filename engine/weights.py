"""How much each training row counts, from the weights of the rows and of their classes."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.errors import InputError


def row_weights(
    labels: NDArray[np.integer],
    classes: Sequence[str],
    own: ArrayLike | None,
    by_class: Mapping[str, float] | str | None,
) -> NDArray[np.float32]:
    """Multiply the rows' `own` weights by their classes'. Those above zero get a mean of 1.

    With "balanced", all classes have the same total. A class that is not named has the weight 1.
    """
    if own is None and by_class is None:
        return np.ones(len(labels), np.float32)
    weights = np.ones(len(labels)) if own is None else np.asarray(own, float)
    if weights.shape != labels.shape:
        raise InputError("the weights need one entry for each row")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("the rows' weights must be finite numbers, and not negative")
    weights = weights / (weights.max() or 1)
    totals = np.bincount(labels, weights, len(classes))
    if not totals.all():
        raise InputError(
            f"every row of the class {classes[int(totals.argmin())]!r} has a weight of zero"
        )
    if by_class == "balanced":
        weights = weights / totals[labels]
    elif isinstance(by_class, Mapping):
        if unknown := [name for name in by_class if name not in classes]:
            raise InputError(
                f"the class weights name {unknown[0]!r}, but the classes are {', '.join(classes)}"
            )
        factors = np.array([by_class.get(name, 1) for name in classes], float)
        if not (np.isfinite(factors) & (factors > 0)).all():
            raise InputError("the class weights must be finite numbers above zero")
        weights = weights * (factors / factors.max())[labels]
    elif by_class is not None:
        raise InputError(f"the class weights must be 'balanced' or a mapping, not {by_class!r}")
    return np.asarray(weights / weights[weights > 0].mean(), np.float32)
