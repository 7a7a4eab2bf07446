"""What ``skerry status`` prints."""

import shlex
from datetime import timedelta
from pathlib import Path

from ...engine.runtime.folder import RunFolder


def describe(run: Path) -> str:
    """Return a few lines about the run, which is only read."""
    folder = RunFolder(run)
    job = folder.read_manifest()["job_file"]["job"]
    status = folder.status()
    state = status["state"]
    lines = [f"{folder.path}: {job} job, {state}{' because of bad input' * (state == 'refused')}"]
    if "stage" in status:
        if state != "done":
            lines.append(
                f"Stage: {status['stage']}, {int(status['done'])} of {status['total']} tasks done"
            )
        lines.append(
            f"{'This' if state == 'running' else 'Last'} attempt: "
            f"{timedelta(seconds=round(status['seconds']))} on {status['ranks']} "
            f"rank{'s' * (status['ranks'] > 1)}, from {status['host']}"
        )
    if status.get("error"):
        lines.append(f"Error: {status['error']}")
    if state == "done":
        page = folder.path / "report.html"
        lines.append(f"See {page if page.exists() else folder.path / 'tables'}")
    elif state != "running":
        lines.append(f"Continue with: skerry resume {shlex.quote(str(folder.path))}")
    return "\n".join(lines)
