"""A run's results, and the tables, files and page that show them."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...common.outputs import Outputs
from ...engine.runtime import Runner, read_record
from ...engine.runtime.folder import RunFolder
from ...engine.runtime.records import DamagedError, record_image, write_image
from ..report.outputs import report_paths, table_path, write_report, write_tables
from .stored import job_of

log = logging.getLogger("skerry")


def outputs_of(folder: RunFolder, *, force: bool, inputs: list[Path] | None = None) -> Outputs:
    """Return the outputs of the run in `folder`, having checked that they may be replaced."""
    outputs = Outputs("this run's results", force, folder.path, inputs or ())
    if folder.results.exists() and not outputs.has_ledger:
        with suppress(DamagedError):
            outputs.adopt(_paths_for(folder))  # Release 0.1 kept no ledger.
    outputs.check(outputs.listed())
    return outputs


def replace_results(folder: RunFolder, results: object, job: str, outputs: Outputs) -> None:
    """Store `results`. If they differ from the stored ones, remove the old tables and figures."""
    image = record_image(results, job)
    if not folder.results.exists() or folder.results.read_bytes() != image:
        outputs.remove()
        write_image(folder.results, image)


def write_outputs(folder: RunFolder, outputs: Outputs, runner: Runner, figures: str | None) -> Any:
    """Write the tables and the report, and return the results. `figures` is a file type."""
    job = job_of(folder.results)
    results = read_record(folder.results, job.results, verify=False)
    write_tables(job.tables(results), outputs)
    for name, write in (job.files(results) if job.files else {}).items():
        with outputs.written(folder.path / name) as aside, aside.open("wb") as file:
            write(file)
    page = job.page(results)
    if figures:
        write_report(page, outputs, runner, figures)
    for line in ("", *page.headline, ""):
        log.info("%s", line)
    log.info("See %s", folder.path / ("report.html" if figures else "tables"))
    return results


def _paths_for(folder: RunFolder) -> list[Path]:
    if not any(path.is_dir() for path in folder.path.iterdir() if path != folder.checkpoints):
        return []
    job = job_of(folder.results)
    results = read_record(folder.results, job.results, verify=False)
    return [
        *(table_path(folder.path, name) for name in job.tables(results)),
        *(folder.path / name for name in (job.files(results) if job.files else {})),
        *report_paths(job.page(results), folder.path, ["svg", "pdf", "png"]),
    ]
