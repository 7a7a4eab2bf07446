"""From MD files to features and slow components, with mdtraj and deeptime as the oracles."""

import mdtraj as md
import numpy as np
import pytest
from support.md import (
    ALANINE,
    DODECAHEDRON,
    OCTAHEDRON,
    alanine,
    complex_in_water,
    saved,
    wrapped,
)

from skerry.common.errors import InputError
from skerry.msm.coordinates import clustering, tica
from skerry.msm.coordinates.ensembles import pdb_ensembles
from skerry.msm.coordinates.features import Feature, moments_of
from skerry.msm.coordinates.featuriser import choose_features


def measured(topology, path, **options):
    featuriser = choose_features(topology, path, **options)
    names = [one.name for one in featuriser.features]
    return dict(zip(names, featuriser.read(path).values.T, strict=True))


def turn(a, b):
    return np.abs((a - b + 180) % 360 - 180).max()


@pytest.mark.parametrize("box", [np.diag([4.0, 5, 6]), DODECAHEDRON, OCTAHEDRON])
def test_features_of_broken_molecules_are_those_of_whole_ones(tmp_path, box):
    system = complex_in_water(40, box)
    path = saved(wrapped(system), tmp_path / "a.trr")
    found = measured(saved(system[0], tmp_path / "a.pdb"), path)
    residues = list(system.topology.residues)
    for name, (quartets, angles) in {
        "phi": md.compute_phi(system, periodic=False),
        "psi": md.compute_psi(system, periodic=False),
    }.items():
        for atoms, column in zip(quartets, np.degrees(angles).T, strict=True):
            assert (
                turn(found.pop(f"{name} {system.topology.atom(atoms[2]).residue}"), column) < 0.02
            )
    contacts = md.compute_contacts(system, [(30, at) for at in range(30)])[0]
    for residue, column in zip(residues, contacts.T, strict=False):
        assert found.pop(f"BEN1-{residue}") == pytest.approx(column, abs=1e-4)
    assert found.pop("BEN1-protein") == pytest.approx(contacts.min(axis=1), abs=1e-4)
    # What is left lies within the chain, where a nearer image would be the wrong answer.
    alpha = {str(residue): residue.atom("CA").index for residue in residues[:30]}
    pairs = [[alpha[part] for part in name.split("-")] for name in found]
    plain = md.compute_distances(system, pairs, periodic=False)
    assert np.transpose(list(found.values())) == pytest.approx(plain, abs=1e-4)


def test_no_dihedral_spans_a_gap_in_a_chain(tmp_path):
    system = complex_in_water()
    system = system.atom_slice(system.topology.select("not resid 10 11"))
    before, after = (system.topology.residue(at) for at in (9, 10))
    found = measured(saved(system[0], tmp_path / "a.gro"), saved(system, tmp_path / "a.xtc"))
    assert {f"phi {before}", f"psi {after}"} <= found.keys()
    assert not {f"psi {before}", f"phi {after}"} & found.keys()


def test_chains_with_the_same_numbers_get_different_names(tmp_path):
    one, other = alanine()[:5], alanine(1)[:5]
    other.xyz += 2
    both = one.stack(other)
    found = measured(saved(both[0], tmp_path / "a.pdb"), saved(both, tmp_path / "a.xtc"))
    assert list(found) == ["phi A:ALA2", "psi A:ALA2", "phi B:ALA2", "psi B:ALA2", "A:ALA2-B:ALA2"]


def test_selections_replace_the_defaults(tmp_path):
    system = complex_in_water()
    files = saved(system[0], tmp_path / "a.pdb"), saved(system, tmp_path / "a.xtc")
    third = system.topology.residue(2)
    assert list(measured(*files, selection="resid 2")) == [f"phi {third}", f"psi {third}"]
    calcium = measured(*files, selection="resid 2", ligand="resname CAL", kinds=["ligand"])
    assert list(calcium) == [f"CAL1-{third}", "CAL1-protein"]
    chi = measured(*files, kinds=["side_chains"]).values()
    assert turn(np.transpose(list(chi)), np.degrees(md.compute_chi1(system)[1])) < 2
    for selection, message in (("resname XYZ", "no atom matches"), ("resi 3-", "cannot read")):
        with pytest.raises(InputError, match=message):
            measured(*files, selection=selection)


def test_a_box_that_no_longer_applies_is_refused(tmp_path):
    system = complex_in_water()
    ligand = system.topology.select("resname BEN")
    system.xyz[3, ligand] += system.xyz[3, 0] - system.xyz[3, ligand[0]] + [6, 0, 0]
    files = saved(system[0], tmp_path / "a.pdb"), saved(system, tmp_path / "a.xtc")
    with pytest.raises(InputError, match=r"frame 3: .* md\.periodic"):
        measured(*files)
    assert measured(*files, periodic=False)["BEN1-protein"][3] > 2


def test_ensembles_are_whole_superposed_and_free_of_solvent(tmp_path):
    system = complex_in_water()
    turned = system[:]
    turned.xyz[1] = turned.xyz[1][:, [1, 2, 0]]
    path = saved(wrapped(turned), tmp_path / "a.xtc")
    options = {"selection": None, "ligand": None, "periodic": True}
    topology = saved(system[0], tmp_path / "a.pdb")
    (text,) = pdb_ensembles(topology, (path, 0), [[(path, k) for k in (0, 1, 2)]], **options)
    (tmp_path / "out.pdb").write_text(text)
    ensemble = md.load(tmp_path / "out.pdb")
    assert [one.name for one in ensemble.topology.residues][30:] == ["BEN", "CAL"]
    protein = ensemble.topology.select("resid 0 to 29")
    assert np.abs(ensemble.xyz[:, protein] - ensemble.xyz[0, protein]).max() < 0.03
    pairs = [(30, at) for at in range(30)]
    nearest = md.compute_contacts(turned[:3], pairs)[0].min(axis=1)
    assert md.compute_contacts(ensemble, pairs)[0].min(axis=1) == pytest.approx(nearest, abs=0.01)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["xtc", "trr", "dcd", "nc", "pdb", "gro", "XTC"])
def test_every_format_gives_the_same_angles_quietly(tmp_path, suffix, capfd):
    system = alanine()[:12]
    system.unitcell_vectors = np.tile(2 * np.eye(3), (12, 1, 1))
    path = saved(system, tmp_path / f"a.{suffix.lower()}").rename(tmp_path / f"b.{suffix}")
    found = measured(ALANINE, path)
    assert list(found) == ["phi ALA2", "psi ALA2"]
    assert turn(found["psi ALA2"], np.degrees(md.compute_psi(system)[1][:, 0])) < 0.1
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", ["xtc", "trr", "dcd"])
def test_a_last_frame_cut_anywhere_is_left_out(tmp_path, suffix):
    system = alanine()[:10]
    whole = saved(system, tmp_path / f"a.{suffix}").read_bytes()
    nine = saved(system[:9], tmp_path / f"b.{suffix}")
    featuriser = choose_features(ALANINE, nine)
    expected, cut = featuriser.read(nine).values, tmp_path / f"cut.{suffix}"
    for size in range(nine.stat().st_size + 1, len(whole) - 3, 3):
        cut.write_bytes(whole[:size])
        assert np.array_equal(featuriser.read(cut).values, expected), size
    assert featuriser.read(cut).cut_short


def test_pieces_of_a_file_add_up_to_it(tmp_path):
    for path in (saved(alanine()[:50], tmp_path / name) for name in ("a.xtc", "a.dcd")):
        featuriser = choose_features(ALANINE, path)
        whole, parts = featuriser.read(path), [featuriser.read(path, *x) for x in ((0, 1), (1, 50))]
        for field in ("values", "times", "digests"):
            joined = np.concatenate([getattr(part, field) for part in parts])
            assert np.array_equal(joined, getattr(whole, field), equal_nan=True)


def test_a_dcd_header_gives_the_interval(tmp_path):
    path = saved(alanine()[:5], tmp_path / "a.dcd")
    featuriser = choose_features(ALANINE, path)
    assert np.isnan(featuriser.read(path).times).all()
    content = bytearray(path.read_bytes())
    content[16:20], content[44:48] = np.int32(2500).tobytes(), np.float32(0.0409097).tobytes()
    path.write_bytes(content)
    assert featuriser.read(path).times == pytest.approx(5 * np.arange(5), rel=1e-5)


def test_files_that_do_not_fit_the_topology_are_refused(tmp_path):
    system = alanine()[:10]
    featuriser = choose_features(ALANINE, saved(system, tmp_path / "good.xtc"))
    reordered, blown_up = system[:], system[:]
    reordered.xyz = np.roll(system.xyz, 7, axis=1)
    blown_up.xyz[4] = np.nan
    good = (tmp_path / "good.xtc").read_bytes()
    for name, content in (("empty", b""), ("text", b"no frames\n" * 50), ("stub", good[:60])):
        (tmp_path / f"{name}.xtc").write_bytes(content)
    for path, message in (
        (saved(system.atom_slice(range(20)), tmp_path / "few.xtc"), "20 atoms, but .* has 22"),
        (saved(reordered, tmp_path / "reordered.xtc"), "not match"),
        (saved(blown_up, tmp_path / "nan.trr"), "frame 4: "),
        (tmp_path / "empty.xtc", "is empty"),
        (tmp_path / "text.xtc", "is damaged"),
        (tmp_path / "stub.xtc", "damaged|no whole frame"),
    ):
        with pytest.raises(InputError, match=message):
            featuriser.read(path)
    with pytest.raises(InputError, match="should be bonded"):
        choose_features(ALANINE, tmp_path / "reordered.xtc")


def test_tica_agrees_with_deeptime():
    from deeptime.decomposition import TICA

    random = np.random.default_rng(1)
    runs = [random.normal(size=(n, 4)) for n in (900, 500)]
    for run in runs:
        for at in range(1, len(run)):
            run[at] += [0.98, 0.9, 0.5, 0] * run[at - 1]
    mixing = random.normal(size=(4, 4))
    runs = [(run @ mixing + 5).astype(np.float32) for run in runs]
    features, everything = [Feature(x, "given") for x in "abcd"], np.concatenate(runs)
    inputs = tica.choose_inputs(features, moments_of(everything, features), 1400, narrow=True)
    ours = tica.solve(inputs, tica.lagged_sums(inputs, runs, 3), 3, 2)
    theirs = TICA(3, dim=2).fit_fetch([run.astype(float) for run in runs])
    assert ours.correlations == pytest.approx(theirs.singular_values[:2], abs=1e-4)
    expected = np.abs(theirs.transform(everything.astype(float)))
    assert np.abs(ours.apply(everything)) == pytest.approx(expected, abs=5e-3)


def test_k_means_finds_a_rare_cluster_and_stops_at_the_distinct_points():
    random = np.random.default_rng(1)
    means = np.array([[0, 0], [5, 0], [0, 50]])
    points = np.repeat(means, [500, 500, 3], axis=0) + random.normal(0, 0.05, (1003, 2))
    centres = clustering.k_means(points, 3, random)
    assert sorted(centres.round().tolist()) == sorted(means.tolist())
    assert len(clustering.k_means(np.repeat(means, 5, axis=0), 10, random)) == 3


def test_k_centers_takes_the_farthest_structure_each_time():
    system = alanine()[:40]
    apart = np.array([md.rmsd(system[:], system[:], at) for at in range(40)])
    chosen = [0]
    for _ in range(5):
        chosen.append(apart[chosen].min(axis=0).argmax())
    assert np.array_equal(clustering.k_centers(system.xyz, 6), system.xyz[chosen])
