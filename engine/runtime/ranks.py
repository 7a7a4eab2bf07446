"""What a rank does from start to finish, for a command or for a script's `on_all_ranks` call."""

import atexit
import functools
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, TypeVar

from ...common.errors import InputError
from .checkpoints import activity
from .endings import BAD_INPUT, DONE, STOP_SIGNALS, STOPPED, Ending
from .mailbox import Mailbox
from .mpi_start import load_mpi, start_mpi
from .process import like_a_rank
from .progress import position
from .runner import Pool
from .scheduler import Scheduler
from .tasks import TaskExecutor
from .worker import work

T = TypeVar("T")

_COMMAND_START_SECONDS = 50.0
_SCRIPT_START_SECONDS = 600.0  # A script's ranks may each have other work to do first.
_SECONDS_TO_FINISH = 3.0
_ANOTHER_COMMAND = (
    "the ranks were given different commands, but they can only share one. If each is meant to "
    "work alone on a job of its own, give it -n 1."
)


def run_on_ranks(
    job: Callable[[Pool], None],
    *,
    when_stopped: Callable[[], str] = lambda: "Stopped.",
    stop_after: float | None = None,
    starts_a_run: bool = False,
    spellings: tuple[str, ...] = ("",),
) -> NoReturn:
    """Run `job` on the root rank while all ranks compute its tasks, and then end the process.

    The caller may block `STOP_SIGNALS` during start-up; this function unblocks them. With
    `starts_a_run`, a very early stop waits briefly for the run folder to be created, so that the
    run can be resumed. `spellings` are equivalent ways of writing the command line. At least one
    must be the same on all ranks, which catches ranks that were given different commands.
    """
    mailbox = Mailbox(start_mpi(_COMMAND_START_SECONDS))
    with _handling_signals(mailbox):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        if stop_after is not None:
            signal.setitimer(signal.ITIMER_REAL, stop_after)
        if mailbox.all_agree(spellings):
            ending, is_idle = _serve(mailbox, job, starts_a_run=starts_a_run)
        else:
            ending, is_idle = Ending(BAD_INPUT, _ANOTHER_COMMAND), lambda _: True
        if mailbox.rank == 0:
            (Ending(STOPPED, when_stopped()) if ending.code == STOPPED else ending).show()
        mailbox.exit(_exit_code(ending, mailbox.rank), task_is_running=not is_idle(0.02))


def on_all_ranks(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T | None:
    """Call `function` on rank 0, while all ranks of an ``mpirun`` compute its tasks.

    Every rank of the script must make this call, from its main thread. Without a launcher, it is
    an ordinary call. SIGUSR1, SIGTERM and Ctrl-C save checkpoints and end the script with code 75.

    Parameters
    ----------
    function : callable
        Takes the keyword `pool`: `api.run_job`, `api.resume`, `api.predict`, or a function of your
        own that passes it to a `Runner`.
    *args, **kwargs
        Its other arguments. Only those of rank 0 are used.

    Returns
    -------
    object or None
        The function's value on rank 0, and None on the other ranks.

    Raises
    ------
    InputError, RuntimeError
        On every rank, for bad input or any other failure. If a task is still running three seconds
        after the failure, the script ends instead, with the message and the command's exit code.

    Examples
    --------
    >>> results = on_all_ranks(api.run_job, "job.yaml", "run")  # doctest: +SKIP
    """
    if (ranks := _script_ranks()) is None:
        return function(*args, **kwargs, pool=None)
    mailbox = Mailbox(ranks)
    if not mailbox.wait_for_all(ready=True):
        atexit.unregister(_announce_exit)
        _script_ranks.cache_clear()
        raise RuntimeError("another rank's script ended before it called on_all_ranks")
    values: list[T] = []
    with _handling_signals(mailbox), like_a_rank(None):
        ending, is_idle = _serve(
            mailbox, lambda pool: values.append(function(*args, **kwargs, pool=pool))
        )
        idle = is_idle(None if ending.code == DONE else _SECONDS_TO_FINISH)
        all_idle = mailbox.wait_for_all(ready=idle)
    activity.stopping.clear()
    if ending.code == DONE:
        return values[0] if values else None
    if ending.code == STOPPED or not all_idle:
        if mailbox.rank == 0:
            (Ending(STOPPED, "Stopped.") if ending.code == STOPPED else ending).show()
        if not all_idle:
            mailbox.exit(_exit_code(ending, mailbox.rank), task_is_running=not idle)
        raise SystemExit(_exit_code(ending, mailbox.rank))
    if ending.code == BAD_INPUT:
        raise InputError(ending.message)
    raise RuntimeError(f"{ending.message}\n\n{ending.details}")


def _serve(
    mailbox: Mailbox, job: Callable[[Pool], None], *, starts_a_run: bool = False
) -> tuple[Ending, Callable[[float | None], bool]]:
    """Run this rank's message loop until the job ends.

    Returns how the job ended, and a function that waits up to a given number of seconds for this
    rank's threads and returns whether they have finished.
    """
    executor = TaskExecutor(mailbox.post)
    position.reset()
    if mailbox.rank:
        return work(mailbox, executor), executor.close
    scheduler = Scheduler(mailbox, executor)
    ending = scheduler.serve(job, starts_a_run=starts_a_run)
    return ending, lambda seconds: executor.close(seconds) and scheduler.job_has_returned(seconds)


def _exit_code(ending: Ending, rank: int) -> int:
    """After a stop only the root exits with 75, or srun would kill it when another rank did."""
    return DONE if rank and ending.code == STOPPED else ending.code


@contextmanager
def _handling_signals(mailbox: Mailbox) -> Iterator[None]:
    """Turn stop signals into messages, and let the main thread answer messages promptly."""
    with suppress(ValueError, OSError):  # Each mapped checkpoint holds a file open.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    handlers = [signal.signal(n, lambda *_: mailbox.post(Ending(STOPPED))) for n in STOP_SIGNALS]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-3)  # How long a busy compute thread may keep a message waiting.
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        for number, handler in zip(STOP_SIGNALS, handlers, strict=True):
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


@functools.cache
def _script_ranks() -> Any:
    script_started_mpi = "mpi4py.MPI" in sys.modules and load_mpi().Is_initialized()
    if (ranks := start_mpi(_SCRIPT_START_SECONDS)) is not None:
        if not script_started_mpi:
            atexit.register(lambda: load_mpi().Is_finalized() or load_mpi().Finalize())
        atexit.register(_announce_exit, ranks)
    return ranks


def _announce_exit(ranks: Any) -> None:
    """Tell ranks that are waiting in another `on_all_ranks` call that this script has ended."""
    if not load_mpi().Is_finalized():
        Mailbox(ranks).wait_for_all(ready=False)
