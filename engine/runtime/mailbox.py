"""A rank's messages, from other ranks and from its own threads."""

import ctypes
import os
import sys
import time
from array import array
from queue import Empty, SimpleQueue
from typing import Any, NoReturn

from .checkpoints import activity
from .endings import FAILED, Ending
from .mpi_start import load_mpi
from .mpich import run_exit_handlers

# MPI's blocking receive keeps a core busy. Poll instead: often after a message, then less often.
_SHORTEST_SLEEP, _LONGEST_SLEEP = 2e-4, 1e-2
# Some launchers keep a job running after a rank has died, so ranks exchange heartbeats. Counting
# missed heartbeats instead of seconds avoids a false alarm when the whole job was suspended.
_HEARTBEAT_SECONDS, _MAX_MISSED_HEARTBEATS = 1.0, 60


class Mailbox:
    """Sends and receives messages. `ranks` is an MPI communicator, or None for a single process.

    Only the main thread may call `send` and `receive`. Any thread or signal handler may call
    `post`. The root and each other rank also exchange heartbeats. A heartbeat is a float that gives
    the progress of the sender's current task.
    """

    def __init__(self, ranks: Any) -> None:
        self._local: SimpleQueue[object] = SimpleQueue()
        self._sending: list[Any] = []
        self._last_message = time.monotonic()
        self._launcher = os.getppid()
        self._ranks = ranks
        self._mpi: Any = None if ranks is None else load_mpi()
        self.rank: int = ranks.rank if self._mpi else 0
        self.size: int = ranks.size if self._mpi else 1
        self.sends_heartbeats = True
        self._last_heartbeat = time.monotonic()
        self._missed_heartbeats = dict.fromkeys(range(1, self.size) if self.rank == 0 else [0], 0)

    def post(self, message: object) -> None:
        """Queue a message for this rank's own main thread."""
        self._local.put(message)

    def send(self, rank: int, message: object) -> None:
        """Send `message` without waiting for `rank` to receive it."""
        self._sending.append(self._ranks.isend(message, rank))

    def receive(self) -> tuple[int, object] | None:
        """Return the sender's rank and a message, or None after a short sleep."""
        if self._mpi and time.monotonic() - self._last_heartbeat > _HEARTBEAT_SECONDS:
            self._heartbeat()
        received = self._from_others() if self._mpi and self._local.empty() else None
        if received is None:
            quiet = time.monotonic() - self._last_message
            sleep = _sleep_after(quiet) if self._mpi else 0.05
            try:
                received = self.rank, self._local.get(timeout=sleep)
            except Empty:
                return None
        if not isinstance(received[1], float):
            self._last_message = time.monotonic()
        return received

    def _check_launcher_and_sends(self) -> None:
        if os.getppid() != self._launcher:
            os._exit(1)  # The launcher was killed. Exit, so that the run's lock is released.
        self._sending = [request for request in self._sending if not request.Test()]

    def _from_others(self) -> tuple[int, object] | None:
        self._check_launcher_and_sends()
        status = self._mpi.Status()
        # Probe twice: the first call may only make MPI fetch the message, without reporting it.
        message = self._ranks.improbe(status=status) or self._ranks.improbe(status=status)
        if not message:
            return None
        self._missed_heartbeats[status.source] = 0
        return status.source, message.recv()

    def _heartbeat(self) -> None:
        self._last_heartbeat = time.monotonic()
        for rank in self._missed_heartbeats:
            self._missed_heartbeats[rank] += 1
            if self._missed_heartbeats[rank] > _MAX_MISSED_HEARTBEATS:
                if self.rank <= 1:
                    Ending(FAILED, f"rank {rank} no longer answers, and may have crashed").show()
                self._mpi.COMM_WORLD.Abort(FAILED)
            if self.sends_heartbeats:
                self.send(rank, float(activity.fraction))

    def all_agree(self, spellings: tuple[str, ...]) -> bool:
        """Return whether one of `spellings` is the same on every rank. All ranks must call it."""
        if not self._mpi:
            return True
        roots = self._ranks.bcast(spellings)
        return bool(self._ranks.allreduce(any(map(str.__eq__, roots, spellings)), self._mpi.LAND))

    def wait_for_all(self, *, ready: bool) -> bool:
        """Sleep until every rank has called this. Return whether all of them passed `ready`."""
        everyone = array("i", [ready])
        request = self._ranks.Iallreduce(self._mpi.IN_PLACE, everyone, self._mpi.MIN)
        started = time.monotonic()
        while not request.Test():
            self._check_launcher_and_sends()
            time.sleep(_sleep_after(time.monotonic() - started))
        self._mpi.Request.Waitall(self._sending)
        return bool(everyone[0])

    def exit(self, code: int, *, task_is_running: bool) -> NoReturn:
        """Wait for all ranks to get here, finalize MPI, and end the process.

        `task_is_running` says that an abandoned task is still computing in another thread.
        """
        sys.stdout.flush()
        if self._mpi:
            everyone = self._ranks.Ibarrier()
            while not (everyone.Test() and not self._sending):
                self.receive()
            self._mpi.Finalize()
            if not task_is_running:
                ctypes.PyDLL(None).exit(code)  # Runs C's exit handlers, which MPICH relies on.
            run_exit_handlers(code)
        os._exit(code)  # Python's own exit is slow, and unsafe while an abandoned task runs.


def _sleep_after(quiet_seconds: float) -> float:
    return min(max(quiet_seconds / 8, _SHORTEST_SLEEP), _LONGEST_SLEEP)
