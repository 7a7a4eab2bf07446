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

# A blocking receive spins. Poll quickly after a message, then ever more rarely.
_SHORTEST_SLEEP, _LONGEST_SLEEP = 2e-4, 1e-2
# Some launchers let a job outlive a rank. Beats count, not seconds: a suspended job misses none.
_BEAT_SECONDS, _MISSED_BEATS = 1.0, 60


class Mailbox:
    """Only the main thread may send and receive; any thread or signal handler may `post`.

    `ranks` is an MPI communicator, or None for a process on its own.
    The root and each other rank also exchange beats: the fraction done of the task at hand.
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
        self.beating = True
        self._last_beat = time.monotonic()
        self._missed_beats = dict.fromkeys(range(1, self.size) if self.rank == 0 else [0], 0)

    def post(self, message: object) -> None:
        """Leave a message for this rank."""
        self._local.put(message)

    def send(self, rank: int, message: object) -> None:
        """Send without waiting for `rank` to listen."""
        self._sending.append(self._ranks.isend(message, rank))

    def receive(self) -> tuple[int, object] | None:
        """Return a message and its sender, or None after a short sleep."""
        if self._mpi and time.monotonic() - self._last_beat > _BEAT_SECONDS:
            self._beat()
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

    def _attend(self) -> None:
        if os.getppid() != self._launcher:
            os._exit(1)  # The launcher was killed. Orphans would hold the run against a resume.
        self._sending = [request for request in self._sending if not request.Test()]

    def _from_others(self) -> tuple[int, object] | None:
        self._attend()
        status = self._mpi.Status()
        # The first probe may only pull the message in, for the second to find.
        message = self._ranks.improbe(status=status) or self._ranks.improbe(status=status)
        if not message:
            return None
        self._missed_beats[status.source] = 0
        return status.source, message.recv()

    def _beat(self) -> None:
        self._last_beat = time.monotonic()
        for rank in self._missed_beats:
            self._missed_beats[rank] += 1
            if self._missed_beats[rank] > _MISSED_BEATS:
                if self.rank <= 1:
                    Ending(FAILED, f"rank {rank} no longer answers").show()
                self._mpi.COMM_WORLD.Abort(FAILED)
            if self.beating:
                self.send(rank, float(activity.fraction))

    def all_agree(self, spellings: tuple[str, ...]) -> bool:
        """Tell whether one of the `spellings` is the same on every rank. All ranks call this."""
        if not self._mpi:
            return True
        roots = self._ranks.bcast(spellings)
        return bool(self._ranks.allreduce(any(map(str.__eq__, roots, spellings)), self._mpi.LAND))

    def meet(self, *, staying: bool) -> bool:
        """Sleep until every rank has called this, however long; tell whether all are `staying`."""
        everyone = array("i", [staying])
        request = self._ranks.Iallreduce(self._mpi.IN_PLACE, everyone, self._mpi.MIN)
        started = time.monotonic()
        while not request.Test():
            self._attend()
            time.sleep(_sleep_after(time.monotonic() - started))
        self._mpi.Request.Waitall(self._sending)
        return bool(everyone[0])

    def exit(self, code: int, *, abandoning: bool) -> NoReturn:
        """Leave MPI, once all ranks have got here, and end the process.

        `abandoning` says that a thread is still computing.
        """
        sys.stdout.flush()
        if self._mpi:
            everyone = self._ranks.Ibarrier()
            while not (everyone.Test() and not self._sending):
                self.receive()
            self._mpi.Finalize()
            if not abandoning:
                ctypes.PyDLL(None).exit(code)  # MPICH says goodbye in a C exit handler.
            run_exit_handlers(code)
        os._exit(code)  # Python's own exit is slow, and unsafe while an abandoned task runs.


def _sleep_after(quiet_seconds: float) -> float:
    return min(max(quiet_seconds / 8, _SHORTEST_SLEEP), _LONGEST_SLEEP)
