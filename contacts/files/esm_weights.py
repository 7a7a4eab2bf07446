"""Finding an ESM-2 model's files, in a folder or on Hugging Face."""

import functools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ..residues import Floats32

DEFAULT_MODEL = "facebook/esm2_t30_150M_UR50D"
WEIGHT_FILES = "model*.safetensors"
_FILES = ["config.json", "vocab.txt", WEIGHT_FILES]
_NEEDED = ("config.json", "vocab.txt", "model.safetensors")
_PRECISIONS = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


@functools.cache
def fetch(name: str = DEFAULT_MODEL) -> Path:
    """Download an ESM-2 model, unless it is already on this machine.

    Parameters
    ----------
    name : str, optional
        A name on Hugging Face, or a folder. The default is the 150M model of ``contacts-esm``.

    Returns
    -------
    Path
        The model's folder.
    """
    if not all(map(find_spec, ("huggingface_hub", "safetensors"))):
        raise InputError("ESM-2 needs huggingface-hub and safetensors: install Skerry's esm extra")
    folder = Path(name) if Path(name, "config.json").is_file() else _from_hub(name)
    if not any(folder.glob(WEIGHT_FILES)):
        raise _unloadable(name, "it lacks 'model.safetensors'")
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
def reading(name: str) -> Iterator[Path]:
    """Give the model's folder, and report any failure to read it as the model's fault."""
    folder = fetch(name)
    from safetensors import SafetensorError

    try:
        yield folder
    except (OSError, ValueError, TypeError, KeyError, SafetensorError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise _unloadable(name, cause) from None


def map_weights(folder: Path) -> Iterator[tuple[str, Floats32]]:
    """Yield a model's weights by name, as views of its files, which all ranks on a node share.

    Weights that BLAS cannot read in place are copied: other precisions, and unaligned files.
    """
    from safetensors import safe_open

    for path in sorted(folder.glob(WEIGHT_FILES)):
        # The library checks the file, but it hands out only copies.
        with safe_open(path, "np") as checked:
            names = checked.keys()
        file = np.asarray(np.memmap(path, mode="r"))
        start = 8 + int(file[:8].view("<u8")[0])
        header = json.loads(file[8:start].tobytes())
        for name in names:
            kind, (first, end) = header[name]["dtype"], header[name]["data_offsets"]
            if kind.startswith("I"):  # A list of positions, which rotary models do not read.
                continue
            if kind not in _PRECISIONS:
                raise ValueError(f"its weights are {kind}; save them in single precision")
            values = file[start + first : start + end].view(_PRECISIONS[kind])
            if values.dtype != np.float32 or not values.flags.aligned:
                # Read afresh: pages touched through the map would count as this rank's too.
                values = np.fromfile(path, values.dtype, len(values), offset=start + first)
            yield name, values.astype(np.float32, copy=False).reshape(header[name]["shape"])


def _unloadable(name: str, cause: object) -> InputError:
    return InputError(f"cannot load the ESM-2 model {name}: {cause}")
