"""``skerry demo``: both studies on the real data here (credited in README.md), and a world."""

import logging
import shutil
from importlib.util import find_spec
from pathlib import Path

from ...engine.runtime.folder import RunFolder
from ...engine.runtime.runner import Pool, Runner
from ..api import resume, run_job
from .compiling import compiling_tasks

DATA = Path(__file__).parent
STUDIES = ("lump", "contacts", "evolve")


def run_demo(out: Path, pool: Pool | None = None, *, force: bool = False) -> None:
    """Run the studies into `out`, beside a copy of their job files and data to try things on."""
    inputs = out / "inputs"
    if not all((inputs / f"{study}.yaml").exists() for study in STUDIES):
        RunFolder(inputs).check_usable(force=force)
        copy_data(inputs)
    if pool is not None and pool.size > 1 and not RunFolder(out / STUDIES[0]).holds_a_run:
        Runner(out, pool).each("compiling", compiling_tasks())
    for study in STUDIES:
        job = inputs / f"{study}.yaml"
        # Without the md extra, the lump study starts from microstates.
        if study == "lump" and find_spec("mdtraj") and (inputs / "md.yaml").exists():
            job = inputs / "md.yaml"
        logging.getLogger("skerry").info("\n== %s ==", job)
        if RunFolder(out / study).holds_a_run:
            resume(out / study, force=force, pool=pool)
        else:
            run_job(job, out / study, force=force, pool=pool)


def copy_data(folder: Path) -> None:
    """Copy the data and job files, writable even if the installation is not."""
    for source in sorted(DATA.rglob("*"), key=lambda path: path.suffix == ".yaml"):
        if source.is_file() and source.suffix not in (".py", ".pyc"):
            target = folder / source.relative_to(DATA)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
