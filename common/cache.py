"""The user's cache folder, for compiled kernels and other files that can be made again."""

import functools
import os
import tempfile
from contextlib import suppress
from pathlib import Path


@functools.cache
def cache_root() -> Path:
    """Return the first writable candidate that the user owns. It must be theirs: it holds code."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for base in filter(None, (os.environ.get("NUMBA_CACHE_DIR"), home, tempfile.gettempdir())):
        folder = Path(base, f"skerry-kernels-{os.getuid()}")
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if folder.lstat().st_uid == os.getuid() and os.access(folder, os.W_OK):
                return folder
    return Path(tempfile.mkdtemp(prefix="skerry-kernels-"))
