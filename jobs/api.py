"""Skerry's commands as functions. Without a `pool` they work in the calling process."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..common.files import written_aside
from ..engine.runtime import Runner, read_record, write_record
from ..engine.runtime.folder import RunFolder
from ..engine.runtime.runner import Pool
from .contract import Request
from .report.outputs import write_report, write_tables
from .runs.manifest import Manifest
from .runs.plan import JobSource, Plan, read_job
from .runs.process import like_a_rank
from .runs.stored import job_of, model_file, results_file

log = logging.getLogger("skerry")


def check_job(job: JobSource, out: str | Path, overrides: Mapping[str, Any] | None = None) -> None:
    """Check the job file, its inputs and the folder as `run_job` would, and write nothing."""
    plan = Plan.of(read_job(job, overrides), RunFolder(Path(out)))
    plan.check_overwrites_nothing()
    plan.check_inputs()


def run_job(
    job: JobSource,
    out: str | Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    report: bool = True,
    pool: Pool | None = None,
) -> Any:
    """Run `job` into the new folder `out`, and return its results.

    With ``report=False`` it stops at the tables, without figures or a page.
    """
    plan = Plan.of(read_job(job, overrides), RunFolder(Path(out)), pool)
    plan.folder.check_usable()
    with plan.folder.claimed():
        plan.check_overwrites_nothing()
        return _carry_out(plan, pool, report=report)


def resume(
    run: str | Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    report: bool = True,
    pool: Pool | None = None,
) -> Any:
    """Finish a run, or extend it by raising a key in `overrides`, and return its results."""
    folder = RunFolder(Path(run))
    folder.read_manifest()  # Before the claim leaves a lock file in what may be no run.
    with folder.claimed():
        job_file = Manifest(**folder.read_manifest()).job(folder, dict(overrides or {}))
        plan = Plan.of(job_file, folder, pool)
        if not folder.was_refused:
            plan.check_carries_on()
        return _carry_out(plan, pool, report=report)


def _carry_out(plan: Plan, pool: Pool | None, *, report: bool) -> Any:
    folder = plan.folder
    runner = Runner(folder.checkpoints, pool, plan.manifest.inputs_digest)
    folder.write_manifest(asdict(plan.manifest))
    with folder.running(runner.ranks), like_a_rank(pool):
        write_record(folder.results, plan.job.run(plan.settings, runner), plan.name)
        return _write_outputs(folder, runner, "svg" if report else None)


def rebuild_report(run: str | Path, figures: str = "svg", *, pool: Pool | None = None) -> None:
    """Write the tables, figures and page again from ``results.h5``. `figures` is a file type."""
    folder = RunFolder(Path(run))
    results_file(run)
    with folder.claimed(), like_a_rank(pool):
        _write_outputs(folder, Runner(folder.checkpoints, pool), figures)


def _write_outputs(folder: RunFolder, runner: Runner, figures: str | None) -> Any:
    job = job_of(folder.results)
    results = read_record(folder.results, job.results, verify=False)
    write_tables(job.tables(results), folder.path)
    for name, write in (job.files(results) if job.files else {}).items():
        with written_aside(folder.path / name) as aside, aside.open("wb") as file:
            write(file)
    page = job.page(results)
    if figures:
        write_report(page, folder.path, runner, figures)
    _say(["", *page.headline, ""])
    log.info("See %s", folder.path / ("report.html" if figures else "tables"))
    return results


def load_results(run: str | Path) -> Any:
    """Return the results of a finished run."""
    path = results_file(run)
    return read_record(path, job_of(path).results, verify=False)


def predict(
    model: str | Path,
    inputs: Sequence[str | Path],
    out: str | Path,
    *,
    pool: Pool | None = None,
    **options: Any,
) -> None:
    """Apply a finished run, or a shipped model, to `inputs`. `options` are those of `Request`."""
    request = Request(
        model_file(model), [Path(p).absolute() for p in inputs], Path(out).absolute(), **options
    )
    for path in (*request.inputs, request.model):
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if request.out.exists() and path.is_file() and request.out.samefile(path):
            raise InputError(f"--out would overwrite the input {path}")
    job = job_of(request.model)
    request.check_options(job.predict_options)
    with like_a_rank(pool):
        _say(job.predict(request, Runner(request.out, pool)))


def _say(lines: Sequence[str]) -> None:
    for line in lines:
        log.info("%s", line)
