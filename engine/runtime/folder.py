"""A run folder: its manifest, its status, and a lock that admits one job at a time."""

import fcntl
import json
import os
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from ...common.errors import InputError
from ...common.files import UNFINISHED, written_aside
from .endings import BAD_INPUT, DONE, FAILED, STOPPED, Ending
from .progress import position
from .versions import FORMAT, check_format

_STATES = {DONE: "done", FAILED: "failed", BAD_INPUT: "refused", STOPPED: "stopped"}
_STATUS_EVERY_SECONDS = 2.0
_LOCK_WAIT_SECONDS = 3.0  # The ranks of a killed job take a moment to exit.
# If bad input ends a run within this time, a corrected job may replace it without --force.
_REPLACEABLE_SECONDS = 60.0
_STALE_AFTER_SECONDS = 60.0  # Generous, since hosts' clocks differ.


class RunFolder:
    """The folder at `path`, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.checkpoints = self.path / "checkpoints"
        self.results = self.path / "results.h5"
        self._manifest = self.path / "run.json"
        self._status = self.path / "status.json"
        self._lock = self.path / ".lock"

    @property
    def holds_a_run(self) -> bool:
        return self._manifest.exists()

    @property
    def holds_work(self) -> bool:
        return self.results.exists() or any(self.checkpoints.glob("*/*.h5"))

    @property
    def holds_populations(self) -> bool:
        return any(self.checkpoints.glob("states/*.h5"))

    @property
    def was_refused(self) -> bool:
        """Whether bad input ended the only attempt, so that a corrected job may replace it."""
        return self._last_status().get("state") == "refused" and not self.results.exists()

    def check_usable(self, *, force: bool = False) -> None:
        """Raise `InputError` if the path is a file, or a folder that holds the user's own files."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, not a folder for the run")
        ours = {self._lock, self._status}
        others = (p for p in self.path.glob("*") if p not in ours and p.suffix != UNFINISHED)
        if not force and not self.holds_a_run and any(others):
            raise InputError(
                f"{self.path} is not empty: choose a new folder for the run, or add --force"
            )

    def discard_work(self) -> None:
        """Remove the results and the checkpoints of the run that is here."""
        for path in (self.results, self._status, *self.checkpoints.glob("*/*.h5")):
            path.unlink(missing_ok=True)

    def read_manifest(self) -> dict[str, Any]:
        if not self.holds_a_run:
            raise InputError(f"{self.path} holds no run")
        try:
            manifest: dict[str, Any] = json.loads(self._manifest.read_bytes())
            version = manifest.pop("format")
        except (ValueError, KeyError):
            raise InputError(f"{self._manifest} is damaged") from None
        check_format(version, self._manifest)
        return manifest

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        with written_aside(self._manifest, sync=True) as aside:
            aside.write_text(json.dumps({"format": FORMAT, **manifest}, indent=1))

    def status(self) -> dict[str, Any]:
        """Return the latest status. If it says "running" but the job is gone, it says "killed"."""
        status = {"state": "not started"} | self._last_status()
        if status["state"] == "running" and not self._may_run_elsewhere(status):
            with suppress(FileNotFoundError), self._lock.open() as file:
                if not _try_lock(file, fcntl.LOCK_SH):
                    return status
            # It may have ended since it was read.
            status |= self._last_status()
            if status["state"] == "running":
                status["state"] = "killed"
        return status

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the folder against other jobs. The lock is released even if the process dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        with self._lock.open("a") as file:
            deadline = time.monotonic() + _LOCK_WAIT_SECONDS
            while not (locked := _try_lock(file, fcntl.LOCK_EX)) and time.monotonic() < deadline:
                time.sleep(0.05)
            last = self._last_status()
            if not locked or self._is_still_updated(last):
                raise InputError(
                    f"{self.path} is in use by a running job "
                    f"(process {last.get('pid', '?')} on {last.get('host', '?')})"
                )
            for leftover in list(self.path.rglob(f".*{UNFINISHED}")):
                leftover.unlink(missing_ok=True)
            yield

    @contextmanager
    def running(self, ranks: int) -> Iterator[None]:
        """Update ``status.json`` while the block runs, and record how the block ends."""
        position.reset()
        started, ended = time.monotonic(), threading.Event()
        is_resumed = self.holds_populations and not self.was_refused

        def write(state: str, **more: object) -> None:
            status = {
                "state": state,
                "stage": position.stage,
                "done": round(position.done, 2),
                "total": position.total,
                "ranks": ranks,
                "host": platform.node(),
                "pid": os.getpid(),
                "locks": _has_locks(self._lock),
                "seconds": round(time.monotonic() - started, 3),
                "updated": time.time(),
            }
            # Ignore a full disk here: the next checkpoint will report it.
            with suppress(OSError), written_aside(self._status) as aside:
                aside.write_text(json.dumps(status | more))

        def keep_updating() -> None:
            while not ended.wait(_STATUS_EVERY_SECONDS):
                write("running")

        def note(ending: Ending) -> None:
            position.note_ending = None
            ended.set()
            updater.join()
            stages = [asdict(times) for times in position.history]
            state, is_late = _STATES[ending.code], time.monotonic() - started > _REPLACEABLE_SECONDS
            if state == "refused" and self.holds_populations and (is_resumed or is_late):
                state = "failed"  # Protects the evolved islands from being replaced.
            write(state, error=ending.message, traceback=ending.details, stages=stages)

        write("running")
        updater = threading.Thread(target=keep_updating, daemon=True)
        updater.start()
        position.note_ending, position.has_a_run = note, True
        ending = Ending(DONE)
        try:
            yield
        except BaseException as error:
            ending = Ending(STOPPED) if isinstance(error, KeyboardInterrupt) else Ending.of(error)
            raise
        finally:
            note(ending)

    def _last_status(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return dict(json.loads(self._status.read_bytes()))
        return {}

    def _may_run_elsewhere(self, status: dict[str, Any]) -> bool:
        """Return whether the status is recent, and from a job whose lock we could not see.

        Cluster file systems may lock files on one host only, or not at all.
        """
        return (
            status.get("state") == "running"
            and (status["host"] != platform.node() or not status["locks"])
            and time.time() - status["updated"] < _STALE_AFTER_SECONDS
        )

    def _is_still_updated(self, status: dict[str, Any]) -> bool:
        if not self._may_run_elsewhere(status):
            return False
        time.sleep(3 * _STATUS_EVERY_SECONDS)
        latest = self._last_status()
        return latest != status and latest.get("state") == "running"


def _try_lock(file: IO[str], kind: int) -> bool:
    """Return False only if someone else holds the lock."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def _has_locks(held: Path) -> bool:
    """Return whether the file system enforces the lock that this job holds."""
    with suppress(OSError), held.open() as file:
        return not _try_lock(file, fcntl.LOCK_SH)
    return False
