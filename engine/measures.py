"""How well a committee's scores and answers fit the true classes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

ROC_POINTS = 201


@dataclass(frozen=True)
class Measures:
    """A committee on the test table. Each class is set against the rest; NaN if it has no rows."""

    confusion: NDArray[np.int64]  # [true class, predicted class]
    areas: NDArray[np.float64]  # [classes], under the ROC curves
    curves: NDArray[np.float32]  # [classes, points, 2]: false and true positive rates
    log_loss: float  # NaN for votes

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def area(self) -> float:
        """The mean area under the ROC curve."""
        known = self.areas[~np.isnan(self.areas)]
        return float(known.mean()) if len(known) else float("nan")


def measure(
    shares: NDArray[np.float64],
    chosen: NDArray[np.integer],
    labels: NDArray[np.integer],
    calibrated: bool,
) -> Measures:
    """Compare `shares` of shape (rows, classes), and the `chosen` classes, with `labels`."""
    classes = shares.shape[1]
    confusion = np.bincount(labels * classes + chosen, minlength=classes**2).reshape(classes, -1)
    areas = np.full(classes, np.nan)
    curves = np.full((classes, ROC_POINTS, 2), np.nan, np.float32)
    for target in range(classes):
        members = labels == target
        if members.any() and not members.all():
            false, true = _roc(shares[:, target], members)
            areas[target] = np.trapezoid(true, false)
            # Points at even steps along the curve keep its steep start.
            corners = np.searchsorted(false + true, np.linspace(0, 2, ROC_POINTS))
            curves[target] = np.column_stack([false, true])[corners]
    given = np.maximum(shares[np.arange(len(labels)), labels], 1e-15)
    return Measures(confusion, areas, curves, -np.log(given).mean() if calibrated else np.nan)


def _roc(
    scores: NDArray[np.float64], members: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))  # Tied rows come in together.
    true = np.append(0, members[order].cumsum()[ends])
    false = np.append(0, ends + 1) - true
    return false / false[-1], true / true[-1]
