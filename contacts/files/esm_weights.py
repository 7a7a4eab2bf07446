"""Finding an ESM-2 model's files, in a folder or on Hugging Face."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from ...common.errors import InputError

DEFAULT_MODEL = "facebook/esm2_t30_150M_UR50D"
WEIGHT_FILES = "model*.safetensors"
_FILES = ["config.json", "vocab.txt", WEIGHT_FILES]
_NEEDED = ("config.json", "vocab.txt", "model.safetensors")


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
    """Give the model's folder, and blame it for what goes wrong."""
    folder = fetch(name)
    from safetensors import SafetensorError

    try:
        yield folder
    except (OSError, ValueError, TypeError, KeyError, SafetensorError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise _unloadable(name, cause) from None


def _unloadable(name: str, cause: object) -> InputError:
    return InputError(f"cannot load the ESM-2 model {name}: {cause}")
