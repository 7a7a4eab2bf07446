"""From a transformer's attention maps to a row of numbers for each pair of residues."""

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import kernel
from ..residues import Floats32
from .transformer import Transformer

HEAD_PARTS = ("early", "middle", "late")
_SCALE = 100  # Attention in per cent keeps small values inside half precision.
_LEAST_NORMAL_HALF = 2.0**-14
_ROUNDER = np.float32(0.75)  # Its last bit is worth the least half-precision number.


def attention_table(model: Transformer, sequence: str) -> NDArray[np.float16]:
    """Return the table that `LanguageModel.attention` describes."""
    layers, heads = model.config.layers, model.config.heads
    pairs = len(sequence) * (len(sequence) - 1) // 2
    maps = np.empty((pairs, layers * heads + len(HEAD_PARTS) + 1), np.float16)
    logits = np.zeros((len(HEAD_PARTS), pairs), np.float32)
    corrected = np.empty((heads, pairs), np.float32)
    # Layer by layer, so that the raw maps of all layers never coexist.
    for layer, raw in enumerate(model.attention(sequence)):
        _correct(raw, raw.sum(axis=1) + raw.sum(axis=2), corrected)
        logits[layer * len(HEAD_PARTS) // layers] += model.slopes[layer] / _SCALE @ corrected
        maps[:, layer * heads : (layer + 1) * heads] = corrected.T
    maps[:, layers * heads : -1] = logits.T
    maps[:, -1] = logits.sum(axis=0) + model.intercept
    return maps


@kernel
def _correct(raw: Floats32, sums: Floats32, corrected: Floats32) -> None:
    """Symmetrise each head's map, take off the average product, and keep the pairs i < j."""
    for head in range(len(raw)):
        shares, pair = sums[head] / sums[head].sum(), 0
        for i in range(len(shares)):
            for j in range(i + 1, len(shares)):
                both = raw[head, i, j] + raw[head, j, i]
                value = (both - sums[head, i] * shares[j]) * np.float32(_SCALE)
                # NumPy is ten times as slow to halve the precision of a number that underflows.
                rounded = value + _ROUNDER - _ROUNDER
                corrected[head, pair] = rounded if abs(value) < _LEAST_NORMAL_HALF else value
                pair += 1
