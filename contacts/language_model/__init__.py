"""Attention maps from an ESM-2 protein language model (Lin et al. 2023), and their cache."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.files import written_aside
from ..files.esm_weights import DEFAULT_MODEL, WEIGHT_FILES, fetch, reading
from .attention import attention_table
from .transformer import Config, Transformer

__all__ = ["LanguageModel", "check_length", "fetch", "weights_version"]

MAX_LENGTH = 1022  # What ESM-2 was trained on.


@dataclass(frozen=True)
class LanguageModel:
    """An ESM-2 model, which runs on NumPy.

    Parameters
    ----------
    name : str, optional
        A name on Hugging Face, or a folder with ``config.json``, ``vocab.txt`` and safetensors
        weights in single or half precision, contact head included. Convert ``.bin`` or bfloat16
        weights with transformers' ``model.float().save_pretrained(folder)``. The ranks on a node
        share single-precision weights; with other precisions each rank holds a copy.
    cache : Path, optional
        A folder that keeps each sequence's maps under the model's name. Empty it if you change the
        weights in a model's folder.
    """

    name: str = DEFAULT_MODEL
    cache: Path | None = None

    def shape(self) -> tuple[int, int]:
        """Return the numbers of layers and of heads in a layer."""
        with reading(self.name) as folder:
            config = Config.read(folder)
        return config.layers, config.heads

    def attention(self, sequence: str) -> NDArray[np.float16]:
        """Return the attention between each pair of residues.

        Parameters
        ----------
        sequence : str
            Up to 1,022 residues, in upper case.

        Returns
        -------
        ndarray of float16, shape (pairs, layers * heads + 4)
            A row for each pair i < j, in the order of `numpy.triu_indices`. The columns are every
            head's symmetrised, product-corrected attention in per cent, then what each third of
            the layers adds to the logit of the model's own contact head, then that logit.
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


def weights_version(name: str) -> str:
    """Fetch a model, and return text that changes when its weights do."""
    files = [path.stat() for path in sorted(fetch(name).glob(WEIGHT_FILES))]
    return repr([(file.st_size, file.st_mtime_ns) for file in files])


@functools.lru_cache(maxsize=1)
def _load(name: str) -> Transformer:
    with reading(name) as folder:
        return Transformer(folder)


def _attend(name: str, sequence: str) -> NDArray[np.float16]:
    return attention_table(_load(name), sequence)
