"""A validated job, and the checks on whether its folder may be used."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...common.errors import InputError
from ...engine.runtime.folder import RunFolder
from ...engine.runtime.runner import InProcess, Pool, Runner
from ..contract import Job, load_job
from ..settings import Settings
from .inputs import DigestedInputs
from .jobfile import JobFile
from .manifest import Manifest
from .outputs import outputs_of

log = logging.getLogger("skerry")

#: A job file, or its keys with paths relative to the working directory.
JobSource = str | Path | Mapping[str, Any]


@dataclass(frozen=True)
class Plan:
    """A checked job, and the folder that it is for."""

    name: str
    job: Job[Any, Any]
    settings: Settings
    inputs: DigestedInputs
    manifest: Manifest
    folder: RunFolder

    @staticmethod
    def of(job_file: JobFile, folder: RunFolder, pool: Pool | None = None) -> "Plan":
        if pool is not None:
            pool.warm_up(partial(load_job, job_file.job))
        settings = job_file.settings()
        job = load_job(job_file.job)
        inputs = DigestedInputs(job.inputs(settings))
        manifest = Manifest.of(job_file, settings, inputs, folder)
        return Plan(job_file.job, job, settings, inputs, manifest, folder)

    def check_inputs(self, pool: Pool | None = None) -> None:
        runner = Runner(self.folder.checkpoints, pool or InProcess())
        for line in (
            *self.job.check(self.settings, runner),
            "The job file and its inputs are valid.",
        ):
            log.info("%s", line)

    def note_spare_ranks(self, ranks: int) -> None:
        """Tell the user if the job cannot keep so many ranks busy."""
        if ranks > 1 and ranks > (usable := self.job.parallelism(self.settings)).ranks:
            log.warning(
                "Note: this run has %d ranks, but its main work can use at most %d, one for each "
                "%s. The other ranks will mostly wait, so ask for fewer.",
                ranks,
                usable.ranks,
                usable.unit,
            )

    def check_carries_on(self, old: Manifest | None = None) -> None:
        """Raise `InputError` unless the run in the folder is this one, or a smaller one."""
        old = old or Manifest(**self.folder.read_manifest()).migrated(self.folder, {})
        old.check_carried_on_by(
            self.manifest, self.job.extendable(self.settings), self.job.changeable
        )
        for part, was in old.environment.items():
            if (now := self.manifest.environment.get(part)) != was:
                log.warning(
                    "Note: %s was %s and is now %s; results may differ a little.", part, was, now
                )

    def check_overwrites_nothing(self, *, force: bool) -> None:
        self.folder.check_usable(force=force)
        if not force and self.folder.holds_a_run and not self.folder.was_refused:
            if self.folder.holds_work:
                raise InputError(
                    f"{self.folder.path} already holds a run: continue it with 'skerry resume', "
                    "choose another folder, or add --force to discard it and start again"
                )
            self.check_carries_on()

    def make_room(self) -> None:
        """Discard the run that the folder holds, for ``--force``. Other files stay."""
        outputs_of(self.folder, force=True, inputs=self.inputs.paths).remove()
        if self.folder.holds_a_run:
            self.folder.discard_work()


def read_job(job: JobSource, overrides: Mapping[str, Any] | None = None) -> JobFile:
    """Return `job` with the dotted keys of `overrides` set."""
    read = JobFile(dict(job), Path.cwd()) if isinstance(job, Mapping) else JobFile.read(Path(job))
    return read.changed(overrides or {})
