"""Attention maps from an ESM-2 protein language model (Lin et al. 2023)."""

import functools
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..common.compiled import kernel
from ..common.errors import InputError
from ..common.files import written_aside
from .residues import Floats
from .transformer import Config, Transformer

DEFAULT_MODEL = "facebook/esm2_t30_150M_UR50D"
MAX_LENGTH = 1022  # What ESM-2 was trained on.
HEAD_PARTS = ("early", "middle", "late")
_SCALE = 100  # Attention in per cent keeps small values inside half precision.
_FILES = ["config.json", "vocab.txt", "model*.safetensors"]
_NEEDED = ("config.json", "vocab.txt", "model.safetensors")
_LEAST_NORMAL_HALF = 2.0**-14
_ROUNDER = np.float32(0.75)  # Its last bit is worth the least half-precision number.


@dataclass(frozen=True)
class LanguageModel:
    """An ESM-2 model by hub name or folder, and an optional folder that keeps its maps."""

    name: str = DEFAULT_MODEL
    cache: Path | None = None

    def shape(self) -> tuple[int, int]:
        """Return the numbers of layers and of heads in a layer."""
        with _reading(self.name) as folder:
            config = Config.read(folder)
        return config.layers, config.heads

    def attention(self, sequence: str) -> NDArray[np.float16]:
        """Return a row for each pair i < j, in the order of `numpy.triu_indices`.

        The columns are every head's symmetrised, product-corrected attention, then what each
        third of the layers adds to the logit of the model's own contact head, then that logit.
        """
        check_length(len(sequence), "the sequence")
        if self.cache is None:
            return _attend(self.name, sequence)
        key = hashlib.sha256(f"{self.name}\n{sequence}".encode()).hexdigest()[:32]
        path = self.cache / f"{key}.npy"
        try:
            return np.asarray(np.load(path, mmap_mode="r"))
        except (OSError, ValueError, EOFError):
            maps = _attend(self.name, sequence)
        with written_aside(path) as aside, aside.open("wb") as file:
            np.save(file, maps)
        return maps


def check_length(length: int, what: str) -> None:
    """Refuse a chain that is longer than any the model has seen."""
    if length > MAX_LENGTH:
        raise InputError(
            f"{what} has {length:,} residues and ESM-2 takes {MAX_LENGTH:,}: split it into domains"
        )


@functools.cache
def fetch(name: str = DEFAULT_MODEL) -> Path:
    """Return the model's folder, downloading it unless it is already on this machine."""
    if not all(map(find_spec, ("huggingface_hub", "safetensors"))):
        raise InputError("ESM-2 needs huggingface-hub and safetensors: install Skerry's esm extra")
    if Path(name, "config.json").is_file():
        return Path(name)
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        # The local copy comes first, so compute nodes never wait for a network they lack.
        found = [try_to_load_from_cache(name, file) for file in _NEEDED]
        if all(isinstance(path, str) for path in found):
            return Path(found[0]).parent
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # The hub's client raises many unrelated types.
        raise InputError(
            f"{name} is neither a model folder nor a model that could be downloaded "
            f"({type(error).__name__}). On a machine with network access, run: skerry fetch {name}"
        ) from None


@contextmanager
def _reading(name: str) -> Iterator[Path]:
    """Give the model's folder, and blame it for what goes wrong."""
    folder = fetch(name)
    from safetensors import SafetensorError

    try:
        yield folder
    except (OSError, ValueError, TypeError, KeyError, SafetensorError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"cannot load the ESM-2 model {name}: {cause}") from None


@functools.lru_cache(maxsize=1)
def _load(name: str) -> Transformer:
    with _reading(name) as folder:
        return Transformer(folder)


def _attend(name: str, sequence: str) -> NDArray[np.float16]:
    model = _load(name)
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
def _correct(raw: Floats, sums: Floats, corrected: Floats) -> None:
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
