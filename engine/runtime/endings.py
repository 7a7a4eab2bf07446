"""How a job ends: its exit code and its error message."""

import os
import signal
import sys
import traceback
from typing import NamedTuple

from ...common.errors import InputError

DONE, FAILED, BAD_INPUT, STOPPED = 0, 1, 2, 75
STOP_SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT, signal.SIGALRM)


class Ending(NamedTuple):
    """An exit code and a message. `details` is the traceback, unless bad input was the cause."""

    code: int
    message: str = ""
    details: str = ""

    @staticmethod
    def of(error: BaseException) -> "Ending":
        if isinstance(error, EndedError):
            return error.ending
        if isinstance(error, InputError):
            return Ending(BAD_INPUT, str(error))
        details = "".join(traceback.format_exception(error))
        if isinstance(error, OSError) and error.filename:
            return Ending(FAILED, f"{error.strerror}: {error.filename}", details)
        return Ending(FAILED, f"{type(error).__name__}: {error}", details)

    def overruled_by(self, later: "Ending") -> "Ending":
        """Return the ending to report. The first one wins, unless it is only a request to stop."""
        return later if self.code == STOPPED else self

    def show(self) -> None:
        if os.environ.get("SKERRY_TRACEBACK"):
            print(self.details, file=sys.stderr)
        if self.message:
            prefix = "" if self.code == STOPPED else "skerry: error: "
            print(prefix + self.message, file=sys.stderr, flush=True)


class EndedError(Exception):
    """Raised inside a task or a job when a signal, or an error on another rank, ends the run."""

    def __init__(self, ending: Ending) -> None:
        super().__init__(ending.message)
        self.ending = ending
