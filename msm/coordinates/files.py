"""MD files, read in chunks through mdtraj."""

import ctypes
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ..trajectories import Floats

Singles = NDArray[np.float32]

_STREAMED = (".xtc", ".trr", ".dcd", ".nc", ".ncdf", ".netcdf", ".h5")
_READ_WHOLE = (".pdb", ".pdb.gz", ".gro")
_AMBER = (".prmtop", ".parm7", ".prm7")
_CHUNK_BYTES = 1 << 23
_AKMA_PS = 0.04888821
_READ_ERRORS = (OSError, RuntimeError, ValueError, TypeError, IndexError, KeyError, AssertionError)


@dataclass(frozen=True)
class Frames:
    """Consecutive frames of a file, from number `start`. Lengths are in nm and times in ps."""

    start: int
    xyz: Singles  # [frames, atoms, 3]
    box: Singles | None  # [6, frames]: ax, bx, by, cx, cy and cz of the vectors a, b and c
    times: Floats  # [frames], NaN where the file has none


def mdtraj() -> Any:
    """Return mdtraj, or say how to install it."""
    try:
        import mdtraj
    except ImportError:
        raise InputError(
            "reading coordinates needs the md extra: run pip install '.[md]' in Skerry's folder"
        ) from None
    return mdtraj


def is_coordinates(path: Path) -> bool:
    """Tell an MD file by its name."""
    return path.name.lower().endswith(_STREAMED + _READ_WHOLE)


def read_topology(path: Path) -> Any:
    """Return the ``mdtraj.Topology`` in a PDB, mmCIF, GRO, PSF or prmtop file."""
    library = mdtraj()
    if path.suffix.lower() in (".tpr", ".top", ".itp"):
        raise InputError(
            f"{path} cannot be read as a topology: give a PDB or GRO file of the system"
        )
    with _reading(path):
        topology = library.load_topology(str(path))
    if not topology.n_atoms:
        raise InputError(f"{path} holds no atoms")
    if path.suffix.lower() in _AMBER and topology.residue(0).resSeq == 0:
        for residue in topology.residues:  # mdtraj counts these from 0, and Amber from 1.
            residue.resSeq += 1
    return topology


class CoordinateFile:
    """An open MD file. A last frame that was cut short is left out.

    Attributes
    ----------
    length : int
        The number of whole frames.
    cut_short : bool
        Whether the file was meant to hold more.
    step_time : float
        The integrator's time step in ps that the file's times imply, or 0 if it does not say.
    """

    def __init__(self, path: Path, atoms: int) -> None:
        self.path, self._atoms = path, atoms
        self.cut_short, self.step_time, self._interval = False, 0.0, np.nan
        self._suffix = path.suffix.lower()
        if not is_coordinates(path):
            raise InputError(
                f"{path} is in no format that Skerry reads ({', '.join(_STREAMED + _READ_WHOLE)}): "
                "convert it with mdconvert"
            )
        if not path.stat().st_size:
            raise InputError(f"{path} is empty: leave it out")
        library = mdtraj()
        with _reading(path):
            if self._suffix in _STREAMED:
                self._file = library.formats.registry.FormatRegistry.fileobjects[self._suffix](
                    str(path)
                )
            else:
                self._file = library.load(str(path))
            self.length: int = len(self._file)
            if self._suffix == ".dcd":
                self._read_dcd_header()
            elif self._suffix in (".xtc", ".trr"):
                self._read_ends()
        if not self.length:
            raise InputError(f"{path} holds no whole frame: leave it out")

    def close(self) -> None:
        if self._suffix in _STREAMED:
            self._file.close()

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[Frames]:
        """Yield the frames from `start` up to `stop`, a few megabytes at a time."""
        size = max(1, _CHUNK_BYTES // (12 * self._atoms))
        stop = self.length if stop is None else stop
        for first in range(start, stop, size):
            yield self.read(first, min(size, stop - first))

    def read(self, start: int, count: int) -> Frames:
        """Return `count` frames from number `start`."""
        with _reading(self.path):
            if self._suffix in _STREAMED:
                if self._file.tell() != start:
                    self._file.seek(start)
                topology = () if self._suffix == ".h5" else (None,)
                read = self._file.read_as_traj(*topology, n_frames=count)
            else:
                read = self._file[start : start + count]
        if read.n_atoms != self._atoms:
            raise InputError(
                f"{self.path} has {read.n_atoms:,} atoms, but the topology has {self._atoms:,}. "
                "Give a topology with the same atoms; if the solvent was stripped from one, "
                "strip it from the other too"
            )
        if len(read) != count:
            raise InputError(f"{self.path} is damaged at frame {start + len(read):,}")
        timed = self._suffix in _STREAMED and self._suffix != ".dcd"
        times = read.time if timed else self._interval * np.arange(start, start + count)
        return Frames(start, read.xyz, _box_of(read), np.asarray(times, float))

    def _read_dcd_header(self) -> None:
        """mdtraj gives frame numbers for times, but the simulation program wrote the interval."""
        with self.path.open("rb") as file:
            header = file.read(48)
        order = "<" if header[0] else ">"
        tag, claimed, _, steps, step = struct.unpack(f"{order}4x4s3i24xf", header)
        if tag == b"CORD":
            self.cut_short = claimed > self.length
            if steps > 1 and step > 0:  # Converters write 1, whatever the interval was.
                self.step_time = step * _AKMA_PS
                self._interval = steps * self.step_time

    def _read_ends(self) -> None:
        """Drop a last frame that cannot be read, and compare the first times with their steps."""
        try:
            self._file.seek(self.length - 1)
            whole = len(self._file.read(1)[0]) == 1
        except RuntimeError:
            whole = False
        if not whole:
            self.length, self.cut_short = self.length - 1, True
        self._file.seek(0)
        if self.length > 1:
            times, steps = (np.diff(part.astype(float))[0] for part in self._file.read(2)[1:3])
            self.step_time = times / steps if steps > 1 and times > 0 else 0.0


def _box_of(frames: Any) -> Singles | None:
    """mdtraj's own ``unitcell_vectors`` checks frame by frame, which takes longer than reading."""
    if frames.unitcell_lengths is None or frames.unitcell_angles is None:
        return None
    a, b, c = frames.unitcell_lengths.T.astype(float)
    alpha, beta, gamma = np.cos(np.radians(frames.unitcell_angles.T.astype(float)))
    with np.errstate(all="ignore"):  # A box of zeros means that there is none.
        sine = np.sqrt(1 - gamma**2)
        slant = (alpha - beta * gamma) / sine
        height = np.sqrt(1 - beta**2 - slant**2)
        return np.array([a, b * gamma, b * sine, c * beta, c * slant, c * height], np.float32)


def opened(path: Path, atoms: int) -> closing[CoordinateFile]:
    """Open an MD file whose topology has so many `atoms`, for a ``with`` block."""
    return closing(CoordinateFile(path, atoms))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"), _quiet_c_streams():
            yield
    except InputError:
        raise
    except ImportError:
        raise InputError(f"mdtraj needs PyTables to read {path}: pip install tables") from None
    except _READ_ERRORS as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{path} is damaged, or is not what its name says: {cause}") from None


@contextmanager
def _quiet_c_streams() -> Iterator[None]:
    """mdtraj's readers print from C for every file. Python's own streams are not touched."""
    streams, nowhere = _c_streams()
    before = [stream.value for stream in streams]
    for stream in streams:
        stream.value = nowhere
    try:
        yield
    finally:
        for stream, value in zip(streams, before, strict=True):
            stream.value = value


@cache
def _c_streams() -> tuple[list[ctypes.c_void_p], int]:
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "gnu_get_libc_version"):  # Only glibc lets them be reassigned.
        return [], 0
    libc.fopen.restype = ctypes.c_void_p
    streams = [ctypes.c_void_p.in_dll(libc, name) for name in ("stdout", "stderr")]
    return streams, libc.fopen(os.devnull.encode(), b"w")
