"""The message loop of every rank but the root."""

import time

from .checkpoints import activity
from .endings import Ending
from .mailbox import Mailbox
from .tasks import Suspend, Task, TaskExecutor

STOP, STOPPED_WORK = "stop", "stopped"
_SECONDS_TO_SAVE = 3.0


def work(mailbox: Mailbox, executor: TaskExecutor) -> Ending:
    """Run the root's tasks, and forward outcomes, errors and signals to it, until the job ends."""
    has_stopped = False
    while True:
        match mailbox.receive():
            case (0, (int() | None as number, Task() as task)):
                executor.submit(number, task)
            case (0, Suspend() as request):
                executor.suspend(request)
            case (0, float()):
                pass
            case (0, Ending() as ending):
                return ending
            case (0, _):
                mailbox.sends_heartbeats = False
                save_and_stop(executor)
                mailbox.post(STOPPED_WORK)  # Queued, so that an error in saving is sent first.
            case (_, message) if not has_stopped:
                mailbox.send(0, message)
                has_stopped = message == STOPPED_WORK


def save_and_stop(executor: TaskExecutor) -> None:
    """Wait briefly for a task that uses `Slices` to save its state. Other tasks are abandoned."""
    activity.stopping.set()
    deadline = time.monotonic() + _SECONDS_TO_SAVE
    while executor.has_work_to_save and time.monotonic() < deadline:
        time.sleep(0.002)
