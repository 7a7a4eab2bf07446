"""Choosing the features that suit a system, and measuring them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import InputError
from ..trajectories import Ints
from .features import ANY_RESIDUE, Feature, Piece, moments_of
from .files import Frames, Singles, mdtraj, opened, read_topology
from .geometry import Positions, lengths
from .molecules import BOND_RANGE, Molecules, Residue, find_molecules, select
from .whole import MoleculeJoiner

_PEPTIDE = 8  # Dihedrals say all there is about a shorter chain.
_MOST_ANCHORS = 24
_CLASH_NM = 0.1
_GAMMA_ATOMS = ("CG", "CG1", "OG", "OG1", "SG")
_DEGREES = (-180.0, 180.0)


@dataclass(frozen=True)
class Featuriser:
    """Measures the `features` of MD files. Make one with `choose_features`.

    All atoms but the `assembly`'s are given by their places in `atoms`.
    """

    features: list[Feature]
    summary: str
    system_atoms: int
    periodic: bool
    atoms: Ints
    bonds: Ints  # [bonds, 2]
    quartets: Ints  # [dihedrals, 4]
    chains: list[Ints]  # each chain's anchors
    pairs: Ints  # [distances, 2]: places among all chains' anchors
    ligands: list[Ints]
    receptor: Ints  # [atoms, 2]: an atom, and its residue's place
    assembly: MoleculeJoiner | None = None  # the atoms for RMSD

    def read(self, path: Path, start: int = 0, stop: int | None = None) -> Piece:
        """Return the features of a file's frames from `start` up to `stop`."""
        values, times, digests, xyz = [], [], [], []
        moments = np.zeros(1)
        with opened(path, self.system_atoms) as file:
            for frames in file.chunks(start, stop):
                positions = Positions.of(frames, self.atoms, periodic=self.periodic)
                self._check(positions, frames, path)
                values.append(np.concatenate(list(self._measure(positions, frames, path))).T)
                moments = moments + moments_of(values[-1], self.features)
                times.append(frames.times)
                digests.append(_digests(positions.xyz))
                if self.assembly:
                    xyz.append(self.assembly.whole(frames, periodic=self.periodic))
        return Piece(
            np.ascontiguousarray(np.concatenate(values)),
            np.concatenate(times),
            np.concatenate(digests),
            moments,
            file.step_time,
            file.cut_short,
            np.concatenate(xyz) if xyz else None,
        )

    def _measure(self, positions: Positions, frames: Frames, path: Path) -> Iterator[Singles]:
        yield positions.dihedrals(self.quartets)
        if len(self.pairs):
            # Within a chain, the nearest image may be of another copy of it.
            anchors = np.concatenate([positions.along(chain) for chain in self.chains])
            vectors = anchors[self.pairs[:, 1]] - anchors[self.pairs[:, 0]]
            chain = np.repeat(np.arange(len(self.chains)), list(map(len, self.chains)))
            between = chain[self.pairs[:, 0]] != chain[self.pairs[:, 1]]
            vectors[between] = positions.shortest(vectors[between])
            yield lengths(vectors)
        for ligand in self.ligands:
            distances = positions.closest(ligand, *np.ascontiguousarray(self.receptor.T))
            nearest = distances.min(axis=0, keepdims=True)
            if positions.box.any() and nearest.min() < _CLASH_NM:
                raise InputError(
                    f"{path}, frame {frames.start + nearest.argmin():,}: the ligand, or a periodic "
                    "image of it, lies on top of the protein. If the frames were rotated to fit "
                    "a reference, their box no longer applies: set md.periodic to false"
                )
            yield from (distances, nearest)

    def _check(self, positions: Positions, frames: Frames, path: Path) -> None:
        length = lengths(positions.vectors(*self.bonds.T))
        sound = ((length > BOND_RANGE[0]) & (length < BOND_RANGE[1])).all(axis=0)
        sound &= np.isfinite(positions.xyz.sum(axis=(0, 1)))
        if not sound.all():
            raise InputError(
                f"{path}, frame {frames.start + sound.argmin():,}: the coordinates do not match "
                "the topology, since bonded atoms are not next to each other. The atoms may be "
                "in another order, molecules may be broken across a box that is not in use, or "
                "the frame may be damaged"
            )


def choose_features(
    topology: str | Path,
    coordinates: str | Path,
    *,
    selection: str | None = None,
    ligand: str | None = None,
    kinds: Collection[str] | None = None,
    periodic: bool = True,
    rmsd: bool = False,
) -> Featuriser:
    """Choose the features of a simulated system. The solvent is left out.

    Parameters
    ----------
    topology : str or Path
        A PDB, mmCIF, GRO, PSF or prmtop file.
    coordinates : str or Path
        An MD file, whose first frame shows where the chains break.
    selection : str, optional
        The part to describe, in mdtraj's selection language.
    ligand : str, optional
        A selection of the ligand. By default, every small molecule that is no solvent is one.
    kinds : collection of str, optional
        Any of ``dihedrals`` (phi and psi), ``side_chains`` (chi1), ``distances`` (between alpha
        carbons) and ``ligand`` (to each residue's closest heavy atom). By default, those that suit.
    periodic : bool
        Whether to use the files' periodic box.
    rmsd : bool
        Whether pieces also keep the coordinates that RMSD needs.

    Returns
    -------
    Featuriser
        ``read(path).values`` has shape (frames, features), in degrees and nm.

    Notes
    -----
    By default, distances are measured if there are eight residues or more, between about 24 alpha
    carbons. Water, salt, crystallisation additives and any small molecule with over ten copies,
    such as a lipid, are solvent. Copies of a ligand count as one. RMSD uses the heavy atoms of a
    peptide, or else N, CA, C, CB and the ligands.
    """
    system, molecules = read_system(Path(topology), Path(coordinates), ligand, periodic=periodic)
    chosen = set(
        select(system, selection, "md.selection").tolist() if selection else range(system.n_atoms)
    )
    residues = [one for chain in molecules.chains for one in chain]
    inside = [at for at, one in enumerate(residues) if not chosen.isdisjoint(one.atoms)]
    described = {residues[at].name for at in inside}

    angles = [
        (Feature(f"{angle} {one.name}", kind, "degrees", _DEGREES), quartet)
        for kind in ("dihedrals", "side_chains")
        if kind in (["dihedrals"] if kinds is None else kinds)
        for chain in molecules.chains
        for one, angle, quartet in _dihedrals(chain)
        if one.name in described and (angle == "chi1") == (kind == "side_chains")
    ]
    helps = len(inside) >= _PEPTIDE or len(molecules.chains) > 1 or not angles
    wanted = helps if kinds is None else "distances" in kinds
    pairs = _pairs(molecules.chains, inside, 3 if angles else 2) if wanted else []
    groups = [[a for a in residues[at].heavy.values() if a in chosen] for at in inside]
    receptor = [(residues[at], atoms) for at, atoms in zip(inside, groups, strict=True) if atoms]
    ligands = _ligands(molecules, None if ligand else chosen)
    if not receptor or (kinds is not None and "ligand" not in kinds):
        ligands = {}

    features = [feature for feature, _ in angles]
    features += [
        Feature(f"{residues[i].name}-{residues[j].name}", "distances", "nm") for i, j in pairs
    ]
    for name in ligands:
        features += [Feature(f"{name}-{one.name}", "ligand", "nm") for one, _ in receptor]
        features.append(Feature(name + ANY_RESIDUE, "ligand", "nm"))
    if missing := sorted(set(kinds or ()) - {one.kind for one in features}):
        raise InputError(f"md.features: the selected atoms have no {missing[0]} to measure")
    if not features and kinds is None:
        raise InputError(
            "the selected atoms have no backbone dihedrals, residue distances or ligand to "
            "measure. Select more of them, or give your own features in data.features"
        )

    atoms = np.unique([a for m in molecules.all for r in m for a in (r.anchor, *r.heavy.values())])
    contacts = [(atom, at) for at, (_, group) in enumerate(receptor) for atom in group]
    contacts_array = np.array(contacts, np.int64).reshape(-1, 2)
    contacts_array[:, 0] = atoms.searchsorted(contacts_array[:, 0])
    return Featuriser(
        features,
        _summary(molecules, features, list(ligands)),
        system.n_atoms,
        periodic,
        atoms,
        atoms.searchsorted(molecules.bonds),
        atoms.searchsorted([quartet for _, quartet in angles]).reshape(-1, 4),
        [atoms.searchsorted([one.anchor for one in chain]) for chain in molecules.chains],
        np.array(pairs, np.int64).reshape(-1, 2),
        [atoms.searchsorted(group) for group in ligands.values()],
        contacts_array,
        MoleculeJoiner.of(molecules, fitted_atoms(molecules, chosen, ligands=True))
        if rmsd
        else None,
    )


def warm_up() -> None:
    """Load the libraries and kernels that measuring needs."""
    mdtraj()
    atom, xyz = np.zeros(1, np.int64), np.zeros((1, 1, 3), np.float32)
    frames = Frames(0, xyz, np.ones((6, 1), np.float32), np.zeros(1))
    Positions.of(frames, atom, periodic=True).vectors(atom, atom)


def read_system(
    topology: Path, coordinates: Path, ligand: str | None, *, periodic: bool
) -> tuple[Any, Molecules]:
    """Return the ``mdtraj.Topology`` and its molecules."""
    system = read_topology(topology)
    with opened(coordinates, system.n_atoms) as file:
        first = file.read(0, 1)
    return system, find_molecules(system, first, periodic=periodic, ligand=ligand)


def fitted_atoms(molecules: Molecules, chosen: Collection[int], *, ligands: bool) -> Ints:
    """Return the `chosen` atoms for RMSD: a peptide's heavy atoms, or a protein's backbone."""
    residues = [one for chain in molecules.chains for one in chain]
    large = sum(any(atom in chosen for atom in one.atoms) for one in residues) >= _PEPTIDE
    atoms = [
        atom
        for one in residues
        for name, atom in one.heavy.items()
        if not large or name in ("N", "C", "CB") or atom == one.anchor
    ]
    atoms += [atom for one in molecules.ligands if ligands for atom in one.heavy.values()]
    heavy = (a for molecule in molecules.all for one in molecule for a in one.heavy.values())
    return np.array(
        [a for a in atoms if a in chosen] or [a for a in heavy if a in chosen], np.int64
    )


def _dihedrals(chain: list[Residue]) -> Iterator[tuple[Residue, str, list[int]]]:
    """Yield a chain's phi, psi and chi1. Caps lend their atoms, but have no angles of their own."""
    for at, residue in enumerate(chain):
        own = residue.heavy
        backbone = [own.get(name, -1) for name in ("N", "CA", "C")]
        before = chain[at - 1].heavy.get("C", -1) if at else own.get("CY", -1)  # CHARMM's caps
        after = chain[at + 1].heavy.get("N", -1) if at + 1 < len(chain) else own.get("NT", -1)
        gamma = next((own[name] for name in _GAMMA_ATOMS if name in own), -1)
        quartets = {
            "phi": [before, *backbone],
            "psi": [*backbone, after],
            "chi1": [*backbone[:2], own.get("CB", -1), gamma],
        }
        yield from ((residue, name, atoms) for name, atoms in quartets.items() if min(atoms) >= 0)


def _pairs(chains: list[list[Residue]], inside: list[int], least: int) -> list[tuple[int, int]]:
    """Pair residues that are spread evenly over each chain, and `least` or more apart."""
    chain_of = np.repeat(np.arange(len(chains)), list(map(len, chains)))
    residues = [one for chain in chains for one in chain]
    proper = np.array([at for at in inside if not residues[at].is_cap], np.int64)
    spread: list[int] = []
    for chain in range(len(chains)):
        own = proper[chain_of[proper] == chain]
        count = min(len(own), max(4, round(_MOST_ANCHORS * len(own) / max(len(proper), 1))))
        spread += own[np.linspace(0, len(own) - 1, count).round().astype(int)].tolist()
    return [
        (i, j) for i, j in combinations(spread, 2) if j - i >= least or chain_of[i] != chain_of[j]
    ]


def _ligands(molecules: Molecules, chosen: set[int] | None) -> dict[str, list[int]]:
    """Return each ligand's heavy atoms. Copies count as one, since any of them may bind."""
    copies: dict[str, list[Residue]] = {}
    for one in molecules.ligands:
        if one.heavy and (chosen is None or not chosen.isdisjoint(one.atoms)):
            copies.setdefault(one.kind, []).append(one)
    if chosen is None and len(copies) > 1:  # The user's selection is one ligand, as a peptide is.
        copies = {"ligand": [one for some in copies.values() for one in some]}
    return {
        kind if len(some) > 1 else some[0].name: [a for one in some for a in one.heavy.values()]
        for kind, some in copies.items()
    }


def _summary(molecules: Molecules, features: list[Feature], ligands: list[str]) -> str:
    words = {
        "dihedrals": "backbone dihedrals",
        "side_chains": "side-chain dihedrals",
        "distances": "distances between residues",
        "ligand": f"distances from {' and '.join(ligands)} to the residues",
    }
    counts = {kind: sum(one.kind == kind for one in features) for kind in words}
    listed = [f"{count:,} {words[kind]}" for kind, count in counts.items() if count]
    solvent = ", ".join(f"{count:,} {kind}" for kind, count in molecules.solvent.items())
    left_out = f" Left out as solvent: {solvent}." if solvent else ""
    listed[-2:] = [" and ".join(listed[-2:])]
    return f"The features are {', '.join(listed)}.{left_out}"


def _digests(xyz: Singles) -> Ints:
    some = xyz[:: max(1, len(xyz) // 16)]
    bits = some.reshape(-1, xyz.shape[2]).view(np.uint32).astype(np.uint64)
    odd = np.cumprod(np.full(len(bits), 0x9E3779B97F4A7C15, np.uint64))
    return np.asarray(odd @ bits)
