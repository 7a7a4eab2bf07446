"""``skerry timescales``: a lump job's implied timescales, before its lag is chosen."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...common.errors import InputError
from ...common.outputs import Outputs
from ...engine.runtime import Runner
from ...engine.runtime.folder import RunFolder
from ...engine.runtime.process import like_a_rank
from ...engine.runtime.runner import Pool
from ..report.cells import rounded
from ..report.outputs import table_path, write_report, write_tables
from ..runs.plan import JobSource, read_job
from .settings import ScanSettings
from .timescales import Scan, scan, scan_page, scan_tables

_COLUMNS_SHOWN = 6


def scan_timescales(
    job: JobSource,
    out: Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    pool: Pool | None = None,
    *,
    force: bool = False,
) -> Scan:
    """Log the scan. With `out`, also write its table, figure and page there."""
    job_file = read_job(job, overrides)
    if job_file.job != "lump":
        raise InputError(f"timescales are for lump jobs, not {job_file.job}")
    settings = job_file.validated(ScanSettings)
    outputs = Outputs("a scan of timescales", force, out)
    if out is not None:
        if RunFolder(out).holds_a_run:
            raise InputError(f"{out} holds a run: choose another folder")
        outputs.check([out / "report.html", table_path(out, "timescales")])
        out.mkdir(parents=True, exist_ok=True)
    # Ranks on several hosts share `out`, but not the system's temporary folder.
    with tempfile.TemporaryDirectory(dir=out) as scratch, like_a_rank(pool):
        runner = Runner(Path(scratch), pool)
        result = scan(settings, runner)
    tables, page = scan_tables(result), scan_page(result)
    columns = [*tables["timescales"].items()][:_COLUMNS_SHOWN]
    for row in zip(*([name, *values] for name, values in columns), strict=True):
        runner.say("".join(f"{rounded(cell, 5):>17}" for cell in row))
    runner.say("\n".join([f"Times are in {result.time_unit}.", *page.headline]))
    if out is not None:
        outputs.remove()
        write_tables(tables, outputs)
        write_report(page, outputs, runner, "svg")
        runner.say(f"See {out / 'report.html'}")
    return result
