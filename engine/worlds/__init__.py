"""Markov networks that sense, act and remember, evolving in a world from a user's Python file.

Nothing that needs numba is imported here, so that reading a job file or its results is quick.

MarkovNetwork
    An evolved network, to run and to export.
members.WorldIslands
    Makes the islands that the driver runs.
BUILT_IN
    The files of the worlds that come with Skerry, by name.
"""

from pathlib import Path

from .network import MarkovNetwork

__all__ = ["BUILT_IN", "MarkovNetwork"]

BUILT_IN = {
    name: Path(__file__).parent / "builtin" / f"{name}.py" for name in ("block_catch", "n_back")
}
