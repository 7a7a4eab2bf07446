"""Superposed structures of macrostates, and scripts that show them."""

import re
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..trajectories import Floats, Ints
from .featuriser import fitted_atoms, read_system
from .files import Singles, mdtraj, opened
from .molecules import select
from .whole import MoleculeJoiner

#: A file, and a frame's number in it.
Place = tuple[Path, int]

ENSEMBLE_SIZE = 10


def choose_members(points: Floats, weights: Floats, random: np.random.Generator) -> Ints:
    """Return the most central of a macrostate's `points`, and others drawn by their `weights`."""
    centre = np.median(points, axis=0)
    keys = random.exponential(size=len(points)) / weights
    keys[np.square(points - centre).sum(axis=1).argmin()] = -1
    return np.argsort(keys, kind="stable")[:ENSEMBLE_SIZE]


def pdb_ensembles(
    topology: Path,
    reference: Place,
    ensembles: Sequence[Sequence[Place]],
    *,
    selection: str | None,
    ligand: str | None,
    periodic: bool,
) -> list[str]:
    """Return a PDB file's text for each ensemble, whole, without solvent, and fitted alike."""
    system, molecules = read_system(topology, reference[0], ligand, periodic=periodic)
    assembly = MoleculeJoiner.of(molecules)
    solute = system.subset(assembly.atoms)
    for residue in solute.residues:
        if residue.n_atoms == 1 and not residue.is_protein:  # mdtraj takes calcium for carbon.
            with suppress(KeyError):
                residue.atom(0).element = mdtraj().element.get_by_symbol(residue.atom(0).name)
    everything = set(assembly.atoms.tolist())
    chosen = set(select(system, selection, "md.selection").tolist()) if selection else everything
    fitted = fitted_atoms(molecules, chosen, ligands=False)
    if len(fitted) < 3:  # Fewer cannot fix a rotation.
        fitted = fitted_atoms(molecules, everything, ligands=False)

    def whole(path: Path, frame: int) -> Singles:
        with opened(path, system.n_atoms) as file:
            return assembly.whole(file.read(frame, 1), periodic=periodic)

    library, texts = mdtraj(), []
    target = library.Trajectory(whole(*reference), solute)
    target.center_coordinates()
    for places in ensembles:
        frames = library.Trajectory(np.concatenate([whole(*place) for place in places]), solute)
        frames.superpose(target, atom_indices=assembly.atoms.searchsorted(fitted), parallel=False)
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            frames.save_pdb(str(path := Path(folder, "ensemble.pdb")))
            text = re.sub(r"^REMARK.*\n", "", path.read_text(), flags=re.M)  # It has the date.
        texts.append(re.sub(r"^MODEL +(\d+)", _from_one, text, flags=re.M))
    return texts


def _from_one(model: re.Match[str]) -> str:
    return f"MODEL {int(model[1]) + 1:8d}"


def pymol_script(colours: Sequence[str]) -> str:
    """Return a script that opens every ensemble beside it, each in its colour, as ``#RRGGBB``."""
    lines = ["# From this folder, run: pymol macrostates.pml"]
    for state, colour in enumerate(colours):
        name = f"macrostate-{state}"
        lines += [
            f"load {name}.pdb, macrostate_{state}",
            f"color 0x{colour[1:]}, macrostate_{state}",
        ]
    lines += [
        "hide everything",
        "show cartoon, polymer",
        "show sticks, not hydro and not polymer",
        'cmd.show("sticks", "not hydro") if cmd.count_atoms("macrostate_0") < 150 else None',
        "show spheres, inorganic",
        "util.cnc",
        "set all_states, on",
        "set grid_mode, 1",
        "bg_color white",
        "orient polymer",
        "zoom polymer, 3, complete=1",
    ]
    return "\n".join(lines) + "\n"


def chimerax_script(colours: Sequence[str]) -> str:
    """Do as `pymol_script` does, for ChimeraX."""
    lines = ["# Run: chimerax macrostates.cxc"]
    for state, colour in enumerate(colours):
        lines += [f"open macrostate-{state}.pdb id #{state + 1}", f"color #{state + 1} {colour}"]
    lines += ["hide H", "color byhetero", "set bgColor white", "tile", "view"]
    return "\n".join(lines) + "\n"
