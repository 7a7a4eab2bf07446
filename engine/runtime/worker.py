"""The message loop of every rank but the root."""

import time

from .checkpoints import activity
from .endings import Ending
from .mailbox import Mailbox
from .tasks import Computer, Recall, Task

STOP, STOPPED_WORK = "stop", "stopped"
_SECONDS_TO_SAVE = 3.0


def work(mailbox: Mailbox, computer: Computer) -> Ending:
    """Compute what the root sends, and send it all that happens here, until the job has ended."""
    has_stopped = False
    while True:
        match mailbox.receive():
            case (0, (int() | None as number, Task() as task)):
                computer.submit(number, task)
            case (0, Recall() as request):
                computer.recall(request)
            case (0, float()):
                pass
            case (0, Ending() as ending):
                return ending
            case (0, _):
                mailbox.beating = False
                wind_down(computer)
                mailbox.post(STOPPED_WORK)  # Behind any failure to save.
            case (_, message) if not has_stopped:
                mailbox.send(0, message)
                has_stopped = message == STOPPED_WORK


def wind_down(computer: Computer) -> None:
    """Let a sliced task save its state. Any other is abandoned, and done again on resume."""
    activity.stopping.set()
    deadline = time.monotonic() + _SECONDS_TO_SAVE
    while computer.has_work_to_save and time.monotonic() < deadline:
        time.sleep(0.002)
