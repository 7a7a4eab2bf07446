"""Starting ranks, and detecting whether a launcher (mpirun, srun) started this process."""

import os
import platform
import shutil
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from ...common.errors import InputError
from .endings import Ending

NO_MPI = "no MPI library was found: load your site's MPI module, or run 'pip install mpich'"
#: Set for the ranks that `launch` starts: the width of its terminal, or 0 without one.
LAUNCHED = "SKERRY_TERMINAL_COLUMNS"

# The environment variables that launchers set. SLURM's come last, because under mpiexec in a batch
# job they count mpiexec's helper processes instead of the ranks.
_RANKS = ("PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK", "PALS_RANKID", "SLURM_PROCID")
_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_MPIEXECS = ("MPI_LOCALRANKID", "OMPI_COMM_WORLD_RANK", "PALS_RANKID")
_LAUNCHER_NAMES = ("mpiexec", "mpirun", "prterun")
# Most errors occur on all ranks. The other ranks wait this long before printing theirs, so that the
# user normally sees only the root's message.
_SECONDS_FOR_THE_ROOT = 3.0


def launcher_rank() -> int:
    """Return the rank that the launcher gave this process, before MPI starts."""
    return next((int(os.environ[name]) for name in _launcher_set(_RANKS)), 0)


def launcher_size() -> int | None:
    """Return how many processes a launcher started: 1 without one, None if it does not say."""
    default = None if _launcher_set(_RANKS[:-1]) else 1
    return next((int(os.environ[name]) for name in _launcher_set(_SIZES)), default)


def ignore_the_launcher() -> None:
    """Remove the launcher's variables, so that this process runs as a single rank."""
    for name in list(os.environ):
        if name in _RANKS + _SIZES or name.startswith(("PMI_", "PMIX_")):
            del os.environ[name]


def fail_before_mpi(ending: Ending) -> None:
    """Print an error from before MPI started, and make the launcher end the other ranks."""
    if rank := launcher_rank():
        time.sleep(_SECONDS_FOR_THE_ROOT)
        ending = ending._replace(message=f"rank {rank} on {platform.node()}: {ending.message}")
    ending.show()
    # Most launchers end the job when a rank exits with an error. Hydra, the launcher of MPICH and
    # Intel MPI, would wait for ever, so send it an abort command.
    if launcher_size() != 1 and "MPI_LOCALRANKID" in os.environ:
        time.sleep(0.1)  # Give the launcher time to print the message.
        with suppress(OSError, KeyError):
            os.write(int(os.environ["PMI_FD"]), b"cmd=abort exitcode=%d\n" % ending.code)
            time.sleep(_SECONDS_FOR_THE_ROOT)


def _launcher_set(names: tuple[str, ...]) -> list[str]:
    return [] if _in_interactive_shell() else [name for name in names if name in os.environ]


def _in_interactive_shell() -> bool:
    """Tell whether the launcher's variables are only left over from ``srun --pty bash``."""
    if "SLURM_PTY_PORT" not in os.environ or any(name in os.environ for name in _MPIEXECS):
        return False
    above = [name for _, name in _ancestors()]
    if "slurmstepd" not in above:
        return True
    # The tasks of a further srun inherit the variable, but not the terminal.
    return above[0] != "slurmstepd" and _stat(Path("/proc/self"))[4] != "0"


def _ancestors() -> Iterator[tuple[Path, str]]:
    """Yield the folder in /proc and the name of the parent process, its parent, and so on."""
    process = Path("/proc/self")
    with suppress(OSError):
        while process := Path("/proc", _stat(process)[1]):
            yield process, (process / "comm").read_text().strip()


def _stat(process: Path) -> list[str]:
    """Return a process's state, parent, group, session, terminal and so on."""
    return (process / "stat").read_text().rpartition(")")[2].split()


def terminal_columns() -> int:
    """Return the width of the terminal that this rank's output reaches, or 0 for a log."""
    if LAUNCHED in os.environ:
        return int(os.environ[LAUNCHED])
    if launcher_size() == 1:
        return shutil.get_terminal_size().columns if sys.stdout.isatty() else 0
    # Look at the launcher's output. A rank's own is always a pipe under MPICH, and always a
    # terminal under Open MPI.
    with suppress(OSError, StopIteration):
        process = next(p for p, name in _ancestors() if name.startswith(_LAUNCHER_NAMES))
        if (output := (process / "fd" / "1").readlink()).is_relative_to("/dev/pts"):
            with os.fdopen(os.open(output, os.O_WRONLY | os.O_NOCTTY), "wb") as terminal:
                return os.get_terminal_size(terminal.fileno()).columns
    return 0


def find_mpiexec() -> str | None:
    """Return the path of mpiexec. This environment's own comes first, to match mpi4py's library."""
    return shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")


def launch(ranks: int, module: str, arguments: list[str]) -> NoReturn:
    """Replace this process by an mpiexec that runs ``python -m module arguments`` locally."""
    if any(int(os.environ[name]) > 1 for name in _launcher_set(_SIZES[:-1])):
        raise InputError("-n starts ranks of its own: leave it out under mpirun or srun")
    mpiexec = find_mpiexec()
    if mpiexec is None:
        raise InputError(f"cannot start {ranks} ranks, because {NO_MPI}")
    columns = terminal_columns()
    ignore_the_launcher()
    environment = {
        "I_MPI_HYDRA_BOOTSTRAP": "fork",
        "HYDRA_BOOTSTRAP": "fork",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        **os.environ,
        LAUNCHED: str(columns),
    }
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # mpiexec would swallow the shell's input.
    command = [mpiexec, "-n", str(ranks), sys.executable, "-P", "-m", module, *arguments]
    os.execve(mpiexec, command, environment)
