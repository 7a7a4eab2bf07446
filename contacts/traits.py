"""A small neural network that predicts each residue's structural traits from the profile."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .conformation import BURIED, TRAITS
from .profiles import entropy
from .query import Query
from .residues import GAP, Floats32, properties

_REACH = 8  # Residues read on each side.
_WIDTH = 2 * _REACH + 1
_CHANNELS = 8  # Letters are embedded first, which saves weights and so data.
_HIDDEN = 192
_EPOCHS, _BATCH, _RATE, _DECAY, _DROPOUT = 6, 256, 6e-3, 0.25, 0.3
_FEWEST_STEPS, _MOST_STEPS = 60, 20_000


@dataclass(frozen=True)
class TraitNetwork:
    """An embedding of each residue, then one hidden layer over a window and the whole chain."""

    embedding: Floats32
    window: Floats32
    chain: Floats32
    output: Floats32
    bias: Floats32


def predict_traits(networks: Sequence[TraitNetwork], query: Query) -> Floats32:
    """Predict each residue's secondary structure, burial and packing from the profile.

    Each network reads a window of 17 residues through 192 hidden units. A job trains five, each
    without a fifth of the families. A training chain gets the network that has not seen its
    family, and any other chain gets the mean of all five.

    Parameters
    ----------
    networks : sequence of TraitNetwork
        Networks from `fit_traits`, whose predictions are averaged.
    query : Query
        The protein.

    Returns
    -------
    ndarray of float32, shape (length, 13)
        The `TRAITS`, between 0 and 1.
    """
    residues, chain = _describe(query)
    windows = _windows(residues)
    traits: Floats32 = np.mean(
        [_forward(network, windows, chain)[2] for network in networks], axis=0
    )
    traits[:, :BURIED] /= traits[:, :BURIED].sum(1, keepdims=True)
    return traits


def fit_traits(
    queries: Sequence[Query], traits: Sequence[Floats32], random: np.random.Generator
) -> TraitNetwork:
    """Fit a network by AdamW on cross-entropy.

    Parameters
    ----------
    queries : sequence of Query
        The training chains.
    traits : sequence of ndarray of float, shape (length, 13)
        Each chain's `measure_traits` along its query. NaN is left out of the loss.
    random : numpy.random.Generator
        Draws the first weights and the batches.

    Returns
    -------
    TraitNetwork
    """
    described = [_describe(query) for query in queries]
    windows = _windows(np.concatenate([residues for residues, _ in described]))
    chains = np.concatenate([chain for _, chain in described])
    lengths = [query.length for query in queries]
    places = np.arange(len(chains)) + 2 * _REACH * np.repeat(np.arange(len(queries)), lengths)
    targets = np.concatenate(traits)
    shapes = [
        (windows.shape[2], _CHANNELS), (_WIDTH * _CHANNELS, _HIDDEN), (chains.shape[1], _HIDDEN),
        (_HIDDEN, len(TRAITS)), (1, len(TRAITS)),
    ]  # fmt: skip
    flat = np.concatenate([random.normal(0, 0.5 / max(a, 20) ** 0.5, a * b) for a, b in shapes])
    flat = flat.astype(np.float32)
    parts = np.split(flat, np.cumsum([a * b for a, b in shapes])[:-1])
    network = TraitNetwork(*map(np.reshape, parts, shapes))
    mean, square = np.zeros_like(flat), np.zeros_like(flat)
    steps = int(np.clip(_EPOCHS * len(targets) // _BATCH, _FEWEST_STEPS, _MOST_STEPS))
    masks = (random.random((8 * _BATCH, _HIDDEN)) > _DROPOUT).astype(np.float32) / (1 - _DROPOUT)
    order = np.resize(random.permutation(len(targets)), (steps, _BATCH))
    for step, batch in enumerate(order, 1):
        kept = masks[random.integers(7 * _BATCH) :][:_BATCH]
        gradient = _gradient(network, windows[places[batch]], chains[batch], targets[batch], kept)
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient * gradient - square)
        rate = _RATE * min(1, 2 * (1 - step / steps))
        unbias = (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        flat -= rate * (unbias * mean / (np.sqrt(square) + 1e-6) + _DECAY * flat)
    # Half precision loses nothing that matters, and lets a saved model shrink by half.
    flat[:] = flat.astype(np.float16)
    return network


def _describe(query: Query) -> tuple[Floats32, Floats32]:
    """Return what is read through the window (padded with zeros), and what is read once."""
    scores, profile = query.scores() / 3, query.profile
    present, spread = np.ones(query.length), entropy(profile)
    own = np.eye(GAP + 1)[query.alignment.rows[0], :GAP]
    residues = np.column_stack([scores, 2 * profile, own, spread, present])
    index = np.arange(query.length)
    totals = np.cumsum(np.vstack([np.zeros(3), profile @ properties()]), axis=0)
    before, after = np.maximum(index - 20, 0), np.minimum(index + 20, query.length)
    overall = [*(10 * profile.mean(0)[:GAP] - 0.5), np.log(query.length / 130), spread.mean()]
    chain = np.column_stack(
        [
            np.tile([*overall, np.log(query.depth) / 3, 1], (query.length, 1)),
            (totals[index] - totals[before]) / 6,
            (totals[after] - totals[index]) / 6,
            np.exp(-index / 15),
            np.exp(-index[::-1] / 15),
        ]
    )
    padded = np.pad(residues, ((_REACH, _REACH), (0, 0)))
    return padded.astype(np.float32), chain.astype(np.float32)


def _windows(residues: Floats32) -> Floats32:
    return sliding_window_view(residues, _WIDTH, axis=0).transpose(0, 2, 1)


def _forward(
    network: TraitNetwork, windows: Floats32, chain: Floats32, kept: Floats32 | float = 1.0
) -> tuple[Floats32, Floats32, Floats32]:
    embedded = (windows.reshape(-1, windows.shape[2]) @ network.embedding).reshape(len(chain), -1)
    hidden = np.maximum(embedded @ network.window + chain @ network.chain, 0) * kept
    logits = hidden @ network.output + network.bias
    return embedded, hidden, 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


def _gradient(
    network: TraitNetwork, windows: Floats32, chain: Floats32, targets: Floats32, kept: Floats32
) -> Floats32:
    embedded, hidden, predicted = _forward(network, windows, chain, kept)
    error = np.where(np.isnan(targets), 0, predicted - targets) / len(targets)
    at_hidden = (error @ network.output.T) * kept * (hidden > 0)
    at_embedded = (at_hidden @ network.window.T).reshape(-1, _CHANNELS)
    parts = (
        windows.reshape(-1, windows.shape[2]).T @ at_embedded,
        embedded.T @ at_hidden, chain.T @ at_hidden, hidden.T @ error, error.sum(0),
    )  # fmt: skip
    return np.concatenate([part.ravel() for part in parts])
