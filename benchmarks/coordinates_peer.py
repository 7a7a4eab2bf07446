"""Coordinates to microstates as a plain mdtraj and deeptime script, which `coordinates.py` times.

python benchmarks/coordinates_peer.py TOPOLOGY FOLDER [--contacts-only]
"""

import sys
from itertools import combinations
from pathlib import Path

import mdtraj as md
import numpy as np


class WithoutTorch:
    """deeptime would spend a second importing PyTorch, where that happens to be installed."""

    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name)


sys.meta_path.insert(0, WithoutTorch())

from deeptime.clustering import KMeans  # noqa: E402
from deeptime.decomposition import TICA  # noqa: E402

topology = md.load_topology(sys.argv[1])
protein = [residue.index for residue in topology.residues if residue.is_protein]
ligand = next(residue.index for residue in topology.residues if residue.name == "BEN")
alphas = topology.select("protein and name CA")
pairs = list(combinations(alphas[np.linspace(0, len(alphas) - 1, 24).round().astype(int)], 2))

contacts, others = [], []
for path in sorted(Path(sys.argv[2]).glob("*.xtc")):
    run = md.load(path, top=topology)
    distances = md.compute_contacts(run, [(ligand, residue) for residue in protein])[0]
    contacts.append(1 / (1 + (distances / 0.5) ** 6))
    if "--contacts-only" not in sys.argv:
        angles = md.compute_phi(run)[1], md.compute_psi(run)[1]
        others.append(np.hstack([*angles, md.compute_distances(run, pairs)]))

tica = TICA(lagtime=5, dim=10).fit_fetch(contacts)
points = [tica.transform(run) for run in contacts]
everything = np.concatenate(points)
count = min(500, round(len(everything) ** 0.5))
sample = everything[:: -(-len(everything) // 30_000)]
centres = KMeans(count, max_iter=30, fixed_seed=1).fit_fetch(sample)
microstates = [centres.transform(run) for run in points]
