"""The version of Skerry's file format, and the versions of the libraries behind a result."""

import io
import platform
from pathlib import Path

from ...common.errors import InputError

FORMAT = 1


def check_format(version: int, path: Path) -> None:
    """Raise `InputError` if the file has a newer format than this release can read."""
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, from a later release: upgrade Skerry")


def environment() -> dict[str, str]:
    """Return the processor and library versions, which can affect the last digits of a result."""
    from importlib.metadata import version

    cpuinfo = Path("/proc/cpuinfo")
    with cpuinfo.open() if cpuinfo.exists() else io.StringIO() as lines:
        models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
        processor = next(models, platform.processor())
    libraries = {name: version(name) for name in ("skerry", "numpy", "scipy", "numba")}
    return {"processor": f"{platform.machine()} {processor}", **libraries}
