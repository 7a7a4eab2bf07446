"""The tables and files of a run that has coordinates or features."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

import numpy as np

from ....msm.coordinates.ensembles import chimerax_script, pymol_script
from ....msm.coordinates.timeline import Timeline
from ....msm.trajectories import Trajectories
from ...contract import Table
from ..results import LumpResults
from ..rows import table_of
from .figures import colour_of
from .results import MacrostateRule, Portraits

NO_RULE = "no short rule fits"


def frame_tables(results: LumpResults) -> dict[str, Table]:
    """Return these tables by name."""
    if not (frames := results.frames):
        return {}
    found = {"trajectory_files": _trajectory_files(frames.timeline)}
    if portraits := frames.portraits:
        found["macrostate_rules"] = table_of(
            "macrostate rule precision recall tested_on tested_frames best_attempt",
            (
                (
                    k,
                    rule_text(x),
                    x.precision,
                    x.recall,
                    tested_on(x),
                    x.tested,
                    "" if x.fits else x.text,
                )
                for k, x in enumerate(portraits.rules)
            ),
        )
        found["macrostate_features"] = table_of(
            "macrostate feature unit separation median low high rest_median rest_low rest_high",
            (
                (k, x.feature, x.unit, *np.array([x.separation, *x.inside, *x.outside], np.float32))
                for k, some in enumerate(portraits.contrasts)
                for x in some
            ),
        )
        found["free_energy"] = _free_energy(portraits)
        if portraits.ensembles:
            found["structures"] = _structures(portraits, frames.timeline)
    return found


def frame_files(results: LumpResults) -> dict[str, Callable[[BinaryIO], None]]:
    """Return a writer for the microstate trajectories, each ensemble, and the viewers' scripts."""
    writers: dict[str, Callable[[BinaryIO], None]] = {}
    if not (frames := results.frames):
        return writers
    if frames.labeller and results.trajectories:
        writers["microstates.npz"] = partial(_save_trajectories, results.trajectories)
    if frames.portraits and (ensembles := frames.portraits.ensembles):
        colours = list(map(colour_of, range(len(ensembles))))
        contents = {
            f"macrostate-{k}.pdb": zlib.decompress(x.pdb.data) for k, x in enumerate(ensembles)
        }
        contents["macrostates.pml"] = pymol_script(colours).encode()
        contents["macrostates.cxc"] = chimerax_script(colours).encode()
        writers |= {f"structures/{name}": partial(_save, x) for name, x in contents.items()}
    return writers


def rule_text(rule: MacrostateRule) -> str:
    """Return the rule, if it fits."""
    return rule.text if rule.fits else NO_RULE


def tested_on(rule: MacrostateRule) -> str:
    """Say what was set aside to test the rule."""
    return "too few frames" if not rule.tested else "other blocks" if rule.block else "other runs"


def _trajectory_files(timeline: Timeline) -> Table:
    rows = []
    for run, spans in enumerate(timeline.spans):
        start = 0
        for span, file, frame in zip(spans, *timeline.locate(spans[:, 0]), strict=True):
            rows.append((run, start, len(range(*span)), timeline.files[file], frame, span[2]))
            start += len(range(*span))
    return table_of("trajectory first_frame frames file first_frame_in_file stride", rows)


def _free_energy(portraits: Portraits) -> Table:
    own = portraits.map
    x, y = cells = np.nonzero(own.owners >= 0)
    middles = ((own.edges[:, 1:] + own.edges[:, :-1]) / 2).astype(np.float32)
    energies = own.energies[cells].astype(np.float32)
    return {"x": middles[0, x], "y": middles[1, y], "kT": energies, "macrostate": own.owners[cells]}


def _structures(portraits: Portraits, timeline: Timeline) -> Table:
    return table_of(
        "macrostate model file frame",
        (
            (state, model, timeline.files[file], frame)
            for state, one in enumerate(portraits.ensembles)
            for model, (file, frame) in enumerate(
                zip(*timeline.locate(np.array(one.rows)), strict=True), 1
            )
        ),
    )


def _save_trajectories(trajectories: Trajectories, file: BinaryIO) -> None:
    np.savez_compressed(file, *(one.astype(np.int32) for one in trajectories.split()))


def _save(content: bytes, file: BinaryIO) -> None:
    file.write(content)
