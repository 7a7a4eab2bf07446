"""ESM-2's encoder, run only as far as its attention maps.

Importing transformers takes several times as long as a protein does, so this runs the published
weights on NumPy; the tests hold it to transformers' results. Activations have a row for each
feature and a column for each token.
"""

import functools
import json
import math
from collections.abc import Iterator
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import kernel
from ..files.esm_weights import map_weights
from ..residues import Floats32

# ESM-2 was trained with 12% of its tokens zeroed, and scales the embeddings to match.
_UNMASKED_SHARE = 0.88
_GELU_REACH, _GELU_STEPS = 8, 512  # A straight line between steps of 1/512 errs by under 2e-7.
# What tells ESM-2 from its relatives, whose weights have the same names.
_ARCHITECTURE = {
    "model_type": "esm",
    "position_embedding_type": "rotary",
    "token_dropout": True,
    "emb_layer_norm_before": False,
}


class Config(NamedTuple):
    """What differs between the sizes of ESM-2."""

    layers: int
    heads: int
    epsilon: float

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read a model folder's configuration."""
        config = json.loads((folder / "config.json").read_bytes())
        for key, value in _ARCHITECTURE.items():
            if config.get(key) != value:
                raise ValueError(f"its {key} is {config.get(key)}, and ESM-2's is {value}")
        return cls(
            config["num_hidden_layers"], config["num_attention_heads"], config["layer_norm_eps"]
        )


class _Affine(NamedTuple):
    weight: Floats32
    bias: Floats32

    def __call__(self, inputs: Floats32) -> Floats32:
        outputs = self.weight @ inputs
        outputs += self.bias[:, None]
        return outputs


class _Layer(NamedTuple):
    attention_norm: _Affine
    query: _Affine
    key: _Affine
    value: _Affine
    merge: _Affine
    norm: _Affine
    widen: _Affine
    narrow: _Affine


# The fields of a layer, as a checkpoint names them.
_STORED_AS = (
    "attention.LayerNorm",
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "LayerNorm",
    "intermediate.dense",
    "output.dense",
)


class Transformer:
    """The model in a folder. `slopes`, by layer and head, and `intercept` are its contact head."""

    def __init__(self, folder: Path) -> None:
        self.config = Config.read(folder)
        weights = {name.removeprefix("esm."): values for name, values in map_weights(folder)}

        def affine(name: str) -> _Affine:
            return _Affine(weights[f"{name}.weight"], weights[f"{name}.bias"])

        letters = (folder / "vocab.txt").read_text().split()
        vectors = weights["embeddings.word_embeddings.weight"] * np.float32(_UNMASKED_SHARE)
        self._embeddings = dict(zip(letters, vectors, strict=True))
        self._layers = [
            _Layer(*(affine(f"encoder.layer.{number}.{name}") for name in _STORED_AS))
            for number in range(self.config.layers)
        ]
        # The checkpoint holds these rounded, so their formula would give other maps.
        name = next((name for name in weights if name.endswith("inv_freq")), "inv_freq")
        self._frequencies = weights[name]
        slopes, self.intercept = affine("contact_head.regression")
        self.slopes = slopes.reshape(self.config.layers, self.config.heads)

    def attention(self, sequence: str) -> Iterator[Floats32]:
        """Yield each layer's maps as (heads, keys, queries), without the start and end tokens.

        The next layer overwrites them.
        """
        tokens = [x if x in self._embeddings else "<unk>" for x in ("<cls>", *sequence, "<eos>")]
        hidden = np.stack([self._embeddings[token] for token in tokens], axis=1)
        angles = np.outer(self._frequencies, np.arange(len(tokens), dtype=np.float32))
        turn = np.cos(angles), np.sin(angles)
        maps = np.empty((self.config.heads, len(tokens), len(tokens)), np.float32)
        for layer in self._layers:
            mixed = _attend(layer, self._normalised(hidden, layer.attention_norm), turn, maps)
            yield maps[:, 1:-1, 1:-1]
            if layer is not self._layers[-1]:
                hidden += layer.merge(mixed)
                wide = layer.widen(self._normalised(hidden, layer.norm))
                _apply_gelu(wide.reshape(-1), _normal_cdf())
                hidden += layer.narrow(wide)

    def _normalised(self, hidden: Floats32, norm: _Affine) -> Floats32:
        centred: Floats32 = hidden - hidden.mean(axis=0)
        variances = np.einsum("ft,ft->t", centred, centred) / len(hidden)
        centred /= np.sqrt(variances + self.config.epsilon)
        centred *= norm.weight[:, None]
        centred += norm.bias[:, None]
        return centred


def _attend(
    layer: _Layer, inputs: Floats32, turn: tuple[Floats32, Floats32], maps: Floats32
) -> Floats32:
    """Fill `maps`, and return the values that they mix."""
    queries, keys, values = (
        project(inputs).reshape(len(maps), -1, inputs.shape[1])
        for project in (layer.query, layer.key, layer.value)
    )
    queries, keys = _rotated(queries, *turn), _rotated(keys, *turn)
    queries /= math.sqrt(queries.shape[1])
    for head, scores in enumerate(maps):  # One head's map stays in the cache.
        np.matmul(keys[head].T, queries[head], out=scores)
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores *= 1 / scores.sum(axis=0)
        values[head] = values[head] @ scores
    return values.reshape(inputs.shape)


def _rotated(heads: Floats32, cos: Floats32, sin: Floats32) -> Floats32:
    """Apply rotary position encoding, which pairs the two halves of each head's features."""
    first, second = np.split(heads, 2, axis=1)
    return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=1)


@functools.cache
def _normal_cdf() -> NDArray[np.float64]:
    places = np.arange(2 * _GELU_REACH * _GELU_STEPS + 2) / _GELU_STEPS - _GELU_REACH
    return np.array(list(map(NormalDist().cdf, places.tolist())))


@kernel
def _apply_gelu(values: Floats32, cdf: NDArray[np.float64]) -> None:
    for at, value in enumerate(values):
        # In this order, the limits also turn a NaN into a place within the table.
        place = (min(_GELU_REACH, max(-_GELU_REACH, value)) + _GELU_REACH) * _GELU_STEPS
        step = np.uint32(place)
        values[at] = value * (cdf[step] + (place - step) * (cdf[step + np.uint32(1)] - cdf[step]))
