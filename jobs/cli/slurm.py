"""sbatch scripts for runs that requeue themselves until they are done."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import jinja2

from ...common.errors import InputError
from ...common.names import file_name
from ...common.outputs import Outputs
from ...engine.runtime.folder import RunFolder
from ...engine.runtime.launch import find_mpiexec
from ...engine.runtime.mpi_start import mpi_library
from ..runs.plan import JobSource, Plan, read_job

_FORMS = {
    "memory": (r"\d+[KMGTkmgt]?[Bb]?", "2G or 1500M"),
    "time": (r"(\d+-)?\d+(:\d\d?){0,2}", "30, 30:00, 12:00:00 or 2-00:00:00"),
    "partition": (r"[\w.,+@-]+", "a name"),
    "account": (r"[\w.:/+@-]+", "a name"),
}
# When one SLURM job submits another, these variables describe the first and must not be inherited.
_JOB_VARIABLES = re.compile(
    r"PMIX?_(?!MCA)|(SLURM|SRUN)_(MEM|CPU|NTASKS|NPROCS|STEP|PTY|TRES|GPUS|DISTRIBUTION|PROCID)"
)
_SRUN_PLUGINS = {"MPICH": " --mpi=pmi2", "Open MPI": " --mpi=pmix"}


@dataclass(frozen=True)
class Allocation:
    """What to ask SLURM for, and how to start the ranks: the options of ``skerry slurm``."""

    nodes: int | None
    tasks: int
    memory: str
    time: str
    partition: str | None
    account: str | None
    launcher: str | None
    setup: Sequence[str]
    warning: int

    def __post_init__(self) -> None:
        for name, (pattern, form) in _FORMS.items():
            value = getattr(self, name)
            if value is not None and not re.fullmatch(pattern, value):
                raise InputError(f"--{name} {value!r}: SLURM expects {form}")
        if (self.nodes or 1) > self.tasks:
            raise InputError(f"--nodes {self.nodes} is more than --tasks {self.tasks}")
        if 0 < _seconds(self.time) <= self.warning:
            raise InputError(f"--time {self.time} leaves no time before --warning {self.warning}")


def write_script(
    job: JobSource,
    out: Path,
    allocation: Allocation,
    overrides: Mapping[str, Any],
    *,
    force: bool = False,
) -> Path:
    """Check `job`, fix its settings in the folder `out`, and return the script written there.

    The script only resumes `out`, so editing the job file while it queues changes nothing.
    """
    plan = Plan.of(read_job(job, overrides), RunFolder(out))
    script = render(plan.folder.path, allocation, Path(sys.executable))
    plan.folder.check_usable(force=force)
    plan.check_inputs()
    plan.note_spare_ranks(allocation.tasks)
    with plan.folder.claimed():
        if plan.folder.holds_a_run and not plan.folder.was_refused:
            plan.check_carries_on()
        path, outputs = plan.folder.path / "job.sbatch", Outputs("a job script", force)
        outputs.check([path])
        plan.folder.write_manifest(asdict(plan.manifest))
        with outputs.written(path) as aside:
            aside.write_text(script, encoding="utf-8")
    return path


def render(run: Path, allocation: Allocation, python: Path) -> str:
    """Return the sbatch script that resumes `run`."""
    if re.search(r'["\\\x00-\x1f]', str(run)):
        raise InputError(
            f"SLURM cannot log to {str(run)!r}: choose a name without quotes or backslashes"
        )
    source = Path(__file__).with_name("job.sbatch.in").read_text(encoding="utf-8")
    template: jinja2.Template = jinja2.Template(
        source, trim_blocks=True, keep_trailing_newline=True
    )
    return template.render(
        **asdict(allocation),
        name=file_name(run.name),
        log_folder=str(run).replace("%", "%%"),
        run=shlex.quote(str(run)),
        python=shlex.quote(str(python)),
        launch=_launch_command(allocation.launcher),
    )


def submit(script: Path) -> str:
    """Send `script` to SLURM, and return its answer."""
    try:
        kept = {name: value for name, value in os.environ.items() if not _JOB_VARIABLES.match(name)}
        answer = subprocess.run(
            ["sbatch", script], env=kept, capture_output=True, text=True, check=False
        )
    except FileNotFoundError:
        raise InputError(
            f"sbatch is not on this machine: submit {script} from a login node"
        ) from None
    if answer.returncode:
        raise InputError(f"SLURM refused {script}: {' '.join(answer.stderr.split())}")
    return answer.stdout.strip()


def _launch_command(launcher: str | None) -> str:
    library = mpi_library() or ""
    # Intel's mpirun is a shell script that the time warning kills, and srun needs the site's PMI.
    if library == "Intel MPI" and launcher in (None, "mpirun"):
        launcher = "mpiexec"
    if launcher is None or launcher == "srun":
        return "srun --kill-on-bad-exit" + _SRUN_PLUGINS.get(library, "")
    if launcher in ("mpiexec", "mpirun"):
        # Give a full path only for this environment's launcher. Another may depend on a module.
        found = find_mpiexec()
        own = found and Path(found).is_relative_to(sys.prefix) and sys.prefix != sys.base_prefix
        return f'{shlex.quote(str(found)) if own else launcher} -n "$SLURM_NTASKS"'
    return launcher


def _seconds(time: str) -> int:
    days, _, clock = time.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(map(int.__mul__, parts, units))
