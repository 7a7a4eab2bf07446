"""Running a slow fitness function in a separate process.

A long call into a C library may hold the GIL. In the rank's own process that would block stop
signals and heartbeats, and after a minute the other ranks would assume that it had crashed.

The first ten calls of a plain Python fitness run in the other process, to find out whether it is
slow. After any slow call, so do the next thousand.
"""

import ctypes
import signal
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from .source import Function, UserFile, checked_fitness

SLOW_SECONDS = 0.25
# Quick calls in a row before it runs in the rank.
_FIRST_QUICK_CALLS, _LATER_QUICK_CALLS = 10, 1000
_PR_SET_PDEATHSIG = 1


class IsolatedFitness:
    """Calls the fitness of `file` in another process, for as long as it `is_needed`."""

    def __init__(self, file: UserFile, function: Function) -> None:
        self._file, self._function = file, function
        self._process: subprocess.Popen[bytes] | None = None
        self._calls_left = _FIRST_QUICK_CALLS

    @property
    def is_needed(self) -> bool:
        return self._calls_left > 0

    def note(self, seconds: float) -> None:
        """Take note of how long a call took, here or in the other process."""
        if seconds > SLOW_SECONDS:
            self._calls_left = _LATER_QUICK_CALLS

    def __call__(self, genome: NDArray[Any], rng: np.random.Generator) -> float:
        if self._process is None or self._process.poll() is not None:
            self._start()
        try:
            self._pipe.send((genome, rng))
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            problem = f"fitness crashed or ended its process, with exit code {self._end()}"
            raise self._file.error_at(self._function, problem) from None
        except BaseException:  # Otherwise the next call would receive this call's answer.
            self._end()
            raise
        if isinstance(answer, InputError):
            self._end()
            raise answer
        score, rng.bit_generator.state, seconds = answer
        self._calls_left -= 1
        self.note(seconds)
        if not self.is_needed:
            self._end()
        return float(score)

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            program = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import serve"
            command = [sys.executable, "-u", "-c", f"{program}; serve({theirs.fileno()})"]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        self._pipe.send(self._file)

    def _end(self) -> int:
        process, self._process = self._process, None
        assert process is not None
        self._pipe.close()
        try:
            return process.wait(0.5)
        except subprocess.TimeoutExpired:
            process.kill()
            return process.wait()


def serve(descriptor: int) -> None:
    """Answer calls until the rank closes the pipe, or ends."""
    for stop in (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.SIG_IGN)  # The rank decides when this process ends.
    if prctl := getattr(ctypes.CDLL(None), "prctl", None):
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    pipe = Connection(descriptor)
    with suppress(EOFError, ConnectionError):
        file: UserFile = pipe.recv()
        try:
            fitness = file.execute()["fitness"]
            while True:
                genome, rng = pipe.recv()
                start = time.perf_counter()
                with file.reporting_errors():
                    score = checked_fitness(file, fitness, fitness(genome, rng))
                pipe.send((score, rng.bit_generator.state, time.perf_counter() - start))
        except InputError as error:
            pipe.send(error)
