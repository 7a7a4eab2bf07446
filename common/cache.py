"""The user's own folder for what Skerry can make again."""

import functools
import os
import tempfile
from contextlib import suppress
from pathlib import Path


@functools.cache
def cache_root() -> Path:
    """Return the first folder that is ours and writable; the cache holds code that we run."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for base in filter(None, (os.environ.get("NUMBA_CACHE_DIR"), home, tempfile.gettempdir())):
        folder = Path(base, f"skerry-kernels-{os.getuid()}")
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if folder.lstat().st_uid == os.getuid() and os.access(folder, os.W_OK):
                return folder
    return Path(tempfile.mkdtemp(prefix="skerry-kernels-"))
