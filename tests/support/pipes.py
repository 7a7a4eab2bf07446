"""A file's content as a pipe, which can be read only once."""

import subprocess
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def piped(path):
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        yield Path(f"/dev/fd/{cat.stdout.fileno()}")
