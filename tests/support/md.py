"""Small simulated systems, saved as simulation programs save them."""

import mdtraj as md
import numpy as np

from skerry.jobs.demo import DATA

ALANINE = DATA / "md" / "alanine.pdb"
DODECAHEDRON = [[6, 0, 0], [0, 6, 0], [3, 3, 6 / np.sqrt(2)]]
OCTAHEDRON = [[6, 0, 0], [-2, 4 * np.sqrt(2), 0], [-2, -2 * np.sqrt(2), 2 * np.sqrt(6)]]


def alanine(run=0):
    return md.load(DATA / "md" / f"run{run}.xtc", top=ALANINE)


def add(topology, name, atoms, number=1, chain=None):
    residue = topology.add_residue(name, chain or topology.add_chain(), number)
    for atom in atoms.split():
        topology.add_atom(atom, md.element.get_by_symbol(atom[0]), residue)


def complex_in_water(frames=20, box=DODECAHEDRON):
    """30 residues of a protein; a ligand that roams beyond the box; calcium, salt, urea, water."""
    random = np.random.default_rng(1)
    protein = md.load(DATA / "proteins" / "structures" / "1i8nA.pdb.gz")
    protein = protein.atom_slice(protein.topology.select("resid 0 to 29"))
    topology = protein.topology.copy()
    add(topology, "BEN", "C1 C2 N1 H1")
    add(topology, "CAL", "CA")
    chain = topology.add_chain()
    for name, atoms, copies in (("NA", "NA", 2), ("URE", "C O", 11), ("HOH", "O H1 H2", 3)):
        for number in range(copies):
            add(topology, name, atoms, number + 1, chain)
    xyz = random.normal(0, 0.003, (frames, topology.n_atoms, 3))
    xyz[:, : protein.n_atoms] += protein.xyz[0] - protein.xyz[0].mean(axis=0)
    for residue in list(topology.residues)[30:]:
        atoms = [atom.index for atom in residue.atoms]
        xyz[:, atoms] += (
            random.uniform(-5, 5, (frames, 1, 3)) + 0.08 * np.arange(len(atoms))[:, None]
        )
    system = md.Trajectory(xyz, topology, time=10.0 * np.arange(frames))
    system.unitcell_vectors = np.tile(np.array(box, float), (frames, 1, 1))
    clearance = md.compute_contacts(system, [(30, at) for at in range(30)])[0].min(axis=1)
    return system[clearance > 0.2]


def wrapped(system):
    """Put each atom in the box on its own, which breaks the molecules."""
    copy, box = system[:], system.unitcell_vectors
    copy.xyz = (system.xyz @ np.linalg.inv(box) % 1) @ box
    return copy


def saved(system, path):
    system.save(str(path))
    return path
