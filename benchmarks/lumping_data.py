"""The data sets of the lumping benchmarks. docs/lumping-results.md gives their origins."""

from pathlib import Path

import numpy as np
from scipy.sparse import coo_array, csr_array

from skerry import msm
from skerry.msm.trajectories import Trajectories

#: Files within the data folder, and the lag in frames.
SETS = {
    "hp35_contacts": ("hp35_contacts/microstates.txt", 50),
    "hp35_dihedrals": ("hp35_dihedrals/microstates.txt", 50),
    "hp35_joint": ("hp35_joint/dtraj.npy", 50),
    "ala-100": ("ala2_msmbuilder/Assignments.h5", 1),
    "ala-200": ("ala2_kcenters/dtrajs_phi_psi_200.npz", 10),
    "ala-1000": ("ala2_kcenters/dtrajs_1000.npz", 9),
    "ala-5000": ("ala2_kcenters/dtrajs_5000.npz", 9),
    "opsin": ("opsin/assigns/*.txt", 500),
    "trypsin": ("trypsin/dtrajs.npz", 5),
    "gb3": ("gb3/dtrajs.npz", 50),
}


def files_of(data: Path, name: str) -> list[Path]:
    """Return a set's files, run2 before run10."""
    paths = sorted((data / "msm").glob(SETS[name][0]), key=lambda path: (len(path.name), path))
    if not paths:
        raise SystemExit(f"{data / 'msm' / SETS[name][0]} is missing")
    return paths


def load(data: Path, name: str) -> tuple[Trajectories, int]:
    """Return a set's trajectories and lag."""
    return msm.read_trajectories(files_of(data, name)), SETS[name][1]


def block_chain(states: int, blocks: int = 21, links: int = 15) -> csr_array:
    """Return counts with about `2 * links` non-zeros a row; state i is in block i % blocks."""
    random = np.random.default_rng(states)
    source = np.repeat(np.arange(states), links)
    target = random.integers(states // blocks, size=len(source)) * blocks + source % blocks
    leaves = random.random(len(source)) < 0.02
    target[leaves] = random.integers(states, size=leaves.sum())
    weight = random.lognormal(0, 0.7, states)
    rates = np.tile(3 * np.sqrt(weight[source] * weight[target]), 2)
    cells = np.r_[source, target], np.r_[target, source]
    return csr_array(coo_array((1.0 + random.poisson(rates), cells), shape=(states, states)))


def walk(size: int) -> np.ndarray:
    """Return a walk among 12 basins: 500, 5,000 or 50,000 microstates, and 100 frames for each."""
    states = (500, 5_000, 50_000)[size]
    rng = np.random.default_rng(size)
    frames = 100 * states
    basin = np.cumsum(rng.choice([-1, 0, 1], frames, p=[0.005, 0.99, 0.005])) % 12
    within = np.cumsum(rng.integers(-8, 9, frames)) % (states // 12)
    return within * 12 + basin


def job_on(data: Path, name: str, **keys: object) -> dict[str, object]:
    """Return the keys of a lump job on a set, with the paper's HNEG grid for its molecule."""
    return {
        "job": "lump",
        "data": {"trajectories": [str(path) for path in files_of(data, name)]},
        "lag": SETS[name][1],
        "hneg": {"grid": "alanine" if name.startswith("ala") else "protein"},
    } | keys
