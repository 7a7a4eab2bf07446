"""The life of a rank: signals, its message loop, and its exit."""

import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from .endings import DONE, STOP_SIGNALS, STOPPED, Ending
from .mailbox import Mailbox
from .runner import Pool
from .scheduler import Scheduler
from .worker import work


def run_on_ranks(
    job: Callable[[Pool], None],
    *,
    when_stopped: str = "Stopped.",
    stop_after: float | None = None,
) -> NoReturn:
    """Run `job` on the root rank while all ranks compute its tasks, then end the process.

    The caller may block `STOP_SIGNALS` while it starts up; they are heard from here on.
    """
    mailbox = Mailbox()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: mailbox.post(Ending(STOPPED)))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    if stop_after is not None:
        signal.setitimer(signal.ITIMER_REAL, stop_after)
    with suppress(ValueError, OSError):  # Each mapped checkpoint holds a file open.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    sys.setswitchinterval(1e-3)  # How long a busy compute thread may keep a message waiting.

    code = DONE  # Launchers combine the ranks' codes in different ways, so only the root has one.
    if mailbox.rank == 0:
        ending = Scheduler(mailbox).serve(job)
        (Ending(STOPPED, when_stopped) if ending.code == STOPPED else ending).show()
        code = ending.code
    else:
        work(mailbox)
    mailbox.exit(code)
