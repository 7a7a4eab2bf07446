"""An ESM-2 protein language model (Lin et al. 2023): finding it, and keeping its maps."""

import functools
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..common.files import written_aside

if TYPE_CHECKING:  # Reading a job file's keys must not wait for numba.
    from .transformer import Transformer

DEFAULT_MODEL = "facebook/esm2_t30_150M_UR50D"
MAX_LENGTH = 1022  # What ESM-2 was trained on.
_FILES = ["config.json", "vocab.txt", "model*.safetensors"]
_NEEDED = ("config.json", "vocab.txt", "model.safetensors")


@dataclass(frozen=True)
class LanguageModel:
    """An ESM-2 model by hub name or folder, and an optional folder that keeps its maps."""

    name: str = DEFAULT_MODEL
    cache: Path | None = None

    def shape(self) -> tuple[int, int]:
        """Return the numbers of layers and of heads in a layer."""
        from .transformer import Config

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
    folder = Path(name) if Path(name, "config.json").is_file() else _from_hub(name)
    if not any(folder.glob("model*.safetensors")):
        raise InputError(f"cannot load the ESM-2 model {name}: it lacks 'model.safetensors'")
    return folder


def _from_hub(name: str) -> Path:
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
def _load(name: str) -> "Transformer":
    from .transformer import Transformer

    with _reading(name) as folder:
        return Transformer(folder)


def _attend(name: str, sequence: str) -> NDArray[np.float16]:
    from .attention import attention_table

    return attention_table(_load(name), sequence)
