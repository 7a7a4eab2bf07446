"""Reading trajectories, count matrices and lumpings as other programs save them."""

from .counts import read_counts
from .layouts import Layout, Reading, Undecided
from .lumpings import read_lumping
from .trajectories import HDF5_SUFFIXES, distinct_files, read_named, read_trajectories

__all__ = [
    "HDF5_SUFFIXES",
    "Layout",
    "Reading",
    "Undecided",
    "distinct_files",
    "read_counts",
    "read_lumping",
    "read_named",
    "read_trajectories",
]
