"""The manifest: the settings and inputs that a run started with, against which a resume checks."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...common.errors import InputError
from ...engine.runtime.folder import RunFolder
from ...engine.runtime.versions import environment
from ..settings import Settings
from .inputs import DigestedInputs
from .jobfile import JobFile, settings_module


@dataclass(frozen=True)
class Manifest:
    """The content of ``run.json``."""

    job_file: dict[str, Any]
    job_folder: str
    job_folder_from_run: str
    settings: dict[str, Any]
    inputs: list[list[str]]
    environment: dict[str, str]

    @staticmethod
    def of(job: JobFile, settings: Settings, inputs: DigestedInputs, run: RunFolder) -> "Manifest":
        return Manifest(
            job_file=json.loads(json.dumps(job.document, default=str)),
            job_folder=str(job.folder),
            job_folder_from_run=os.path.relpath(job.folder.resolve(), run.path.resolve()),
            settings=dict(_flattened(settings)),
            inputs=[
                [p.name, digest] for p, digest in zip(inputs.paths, inputs.digests, strict=True)
            ],
            environment=environment(),
        )

    @property
    def inputs_digest(self) -> str:
        return hashlib.sha256(json.dumps(self.inputs).encode()).hexdigest()

    def job(self, run: RunFolder, overrides: Mapping[str, Any]) -> JobFile:
        """Return the run's job, whether the run has moved alone or with its inputs."""
        original = JobFile(self.job_file, Path(self.job_folder)).changed(overrides)
        moved = JobFile(original.document, (run.path / self.job_folder_from_run).resolve())
        if _is_valid(original) or not _is_valid(moved):
            return original
        return moved

    def migrated(self, run: RunFolder, overrides: Mapping[str, Any]) -> "Manifest":
        """Update an earlier release's manifest, so that the run keeps the settings it began with.

        If a default has changed since then, the old value is set explicitly. A new key takes its
        default, or else the value in its job's ``AS_RELEASED`` that gives the earlier behaviour.
        """
        files = [f"{key}." for key, value in self.settings.items() if value in ("file", "files")]
        moves = {k: v for k, v in overrides.items() if any(f.startswith(f"{k}.") for f in files)}
        if not _is_valid(job := self.job(run, moves)):
            return self
        earlier = getattr(settings_module(job.job), "AS_RELEASED", {})
        today = dict(_flattened(job.settings()))
        pins = {key: earlier[key] for key in earlier.keys() & today.keys() - self.settings.keys()}
        job = job.changed(pins)
        for key, was in self.settings.items():
            if key in today and today[key] != was and _is_valid(pinned := job.changed({key: was})):
                job, pins[key] = pinned, was
                today = dict(_flattened(job.settings()))
        return replace(
            self,
            job_file=JobFile(self.job_file, job.folder).changed(pins).document,
            settings=dict(_flattened(job.settings())) | self.settings,
        )

    def check_carried_on_by(
        self, new: "Manifest", extendable: Collection[str], changeable: Collection[str] = ()
    ) -> None:
        """Raise `InputError`, naming the difference, unless `new` is this run or a larger one."""
        if new.job_file["job"] != self.job_file["job"]:
            raise InputError(f"the run is a {self.job_file['job']} job")
        for key in sorted({*self.settings, *new.settings} - set(changeable)):
            was, now = self.settings.get(key), new.settings.get(key)
            # A size that was automatic (None) may be replaced by any number.
            rises = isinstance(now, int) and (was is None or (isinstance(was, int) and now > was))
            if was != now and not (rises and key.rpartition(".")[2] in extendable):
                allowed = " or ".join(sorted(extendable))
                raise InputError(
                    f"{key} would change from {json.dumps(was)} to {json.dumps(now)}: start a new "
                    "run for that" + f" (a resume can only increase {allowed})" * bool(allowed)
                )
        if new.inputs != self.inputs:
            raise InputError(
                f"the inputs differ from those that the run began with: {self._input_changes(new)}"
            )

    def _input_changes(self, new: "Manifest") -> str:
        before, after = ({(name, digest) for name, digest in m.inputs} for m in (self, new))
        gone, come = {name for name, _ in before - after}, {name for name, _ in after - before}
        changes = [
            f"{name} has changed"
            if name in gone & come
            else f"{name} is {'gone' if name in gone else 'new'}"
            for name in sorted(gone | come)
        ]
        more = f", and {len(changes) - 3} more" * (len(changes) > 3)
        return ", ".join(changes[:3]) + more if changes else "their order has changed"


def _is_valid(job: JobFile) -> bool:
    try:
        job.settings()
    except InputError:
        return False
    return True


def _flattened(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Yield dotted keys and values. Paths are left out, as files are compared by content."""
    if hasattr(value, "model_dump") or isinstance(value, dict):
        for name, part in dict(value).items():
            yield from _flattened(part, f"{key}.{name}" if key else name)
    elif isinstance(value, list | tuple):
        if any(hasattr(item, "model_dump") for item in value):
            yield from _flattened({str(i): item for i, item in enumerate(value)}, key)
        elif any(isinstance(item, Path) for item in value):
            yield key, "files"
        else:
            yield key, json.loads(json.dumps(value, default=str))
    else:
        yield key, "file" if isinstance(value, Path) else value
