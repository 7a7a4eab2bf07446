import gzip

import gemmi
import numpy as np
import pytest
from support.proteins import number, pdb_lines, pdb_path, random_sequence, write_lines

from skerry.common.errors import InputError
from skerry.contacts.structures import CA, CB, read_structure
from skerry.contacts.truth import map_structure

LINES = pdb_lines("2cviA")  # Residues 1 to 83, without a break.
CLEAN = read_structure(pdb_path("2cviA"))
OTHER = [line[:21] + "B" + line[22:] for line in pdb_lines("1i8nA")]


def shifted(line, by=30.0):
    return f"{line[:30]}{float(line[30:38]) + by:8.3f}{line[38:]}"


def residue(at):
    return [line for line in LINES if number(line) == at]


def with_residue(at, lines):
    return [x for x in LINES if number(x) < at] + lines + [x for x in LINES if number(x) > at]


def assert_clean(structure):
    assert structure.sequence == CLEAN.sequence
    np.testing.assert_array_equal(structure.named_atoms, CLEAN.named_atoms)
    np.testing.assert_array_equal(structure.atoms, CLEAN.atoms)


SAME_CHAIN = {
    "models": [
        "MODEL        1",
        *LINES,
        "ENDMDL",
        "MODEL        2",
        *map(shifted, LINES),
        "ENDMDL",
    ],
    "copies": [*LINES, "TER", *(shifted(line[:21] + "B" + line[22:]) for line in LINES)],
    "alternate locations": with_residue(
        9,
        [y for x in residue(9) for y in (x[:16] + "A" + x[17:], shifted(x[:16] + "B" + x[17:], 1))],
    ),
    "alternate residue types": with_residue(
        22,
        [x[:16] + "A" + x[17:] for x in residue(22)]
        + [shifted(x[:16] + "BTRP" + x[20:], 0.3) for x in residue(22)[:5]],
    ),
    "waters, ions and ligands": [
        *LINES,
        "HETATM 9001  O   HOH A 201      10.000  10.000  10.000  1.00 20.00           O",
        "HETATM 9002 CA    CA A 202      12.000  10.000  10.000  1.00 20.00          CA",
        *(shifted("HETATM" + x[6:22] + " 203" + x[26:]) for x in residue(30)),
    ],
    "hydrogens": with_residue(5, [*residue(5), residue(5)[0][:12] + " H  " + residue(5)[0][16:66]]),
    "selenomethionine": with_residue(1, ["HETATM" + x[6:17] + "MSE" + x[20:] for x in residue(1)]),
    "force-field names": [line.replace("HIS", "HIE") for line in LINES],
    "line numbers": [f"{line[:72]}2CVI{at:4}" for at, line in enumerate(LINES)],
    "no chain id": [line[:21] + " " + line[22:54] for line in LINES],
    "windows": ["\ufeff" + LINES[0] + "\r", *(line + "\r" for line in LINES[1:])],
}


@pytest.mark.parametrize("form", SAME_CHAIN)
def test_every_form_gives_the_same_chain(tmp_path, form):
    assert_clean(read_structure(write_lines(tmp_path / "x.pdb", SAME_CHAIN[form])))


def test_mmcif_chains_go_by_the_authors_ids(tmp_path):
    structure = gemmi.read_pdb_string("\n".join([*OTHER, "TER", *LINES]))
    structure.setup_entities()
    for chain, label in zip(structure[0], "AB", strict=True):
        for one in chain:
            one.subchain = label
    path = tmp_path / "x.cif.gz"
    path.write_bytes(gzip.compress(structure.make_mmcif_document().as_string().encode()))
    read = read_structure(path, "A")
    assert_clean(read)
    assert (read.chain, read.label_chain) == ("A", "B")
    structure[0]["A"].name = "C"
    with pytest.raises(InputError, match="no protein chain A"):  # That is only a label id now.
        read_structure(
            write_lines(tmp_path / "y.cif", [structure.make_mmcif_document().as_string()]), "A"
        )


def test_a_complex_needs_a_chain_or_a_query(tmp_path):
    path = write_lines(tmp_path / "1abc.pdb", [*OTHER, "TER", *LINES])
    assert_clean(read_structure(path, "A"))
    assert_clean(read_structure(path, query="GSH" + CLEAN.sequence))
    with pytest.raises(InputError, match="such as 1abc_B"):
        read_structure(path)
    with pytest.raises(InputError, match=r"no protein chain C.* B, A"):
        read_structure(path, "C")


def test_insertion_codes_are_residues_of_their_own(tmp_path):
    lines = with_residue(11, [x[:22] + "  10A" + x[27:] for x in residue(11)])
    truth = map_structure(read_structure(write_lines(tmp_path / "x.pdb", lines)), CLEAN.sequence)
    assert truth.labels[9:12] == ["10", "10A", "12"]
    assert truth.positions.tolist() == list(range(83))


@pytest.mark.parametrize("seed", range(20))
def test_unresolved_residues_are_mapped_and_left_out(tmp_path, seed):
    random = np.random.default_rng(seed)
    start = random.integers(8, 60)
    gone = {1, 2, *range(start, start + random.integers(2, 12))}
    path = write_lines(tmp_path / "x.pdb", [x for x in LINES if number(x) not in gone])
    truth = map_structure(read_structure(path), "GSHW" + CLEAN.sequence + "WW")
    expected = ["" if at in gone or not 1 <= at <= 83 else str(at) for at in range(-3, 86)]
    assert truth.labels == expected
    known = [at for at, label in enumerate(expected) if label]
    assert list(zip(*truth.pairs(), strict=True)) == [
        (i, j) for i in known for j in known if j - i >= 6
    ]


def test_separations_follow_residue_numbers_across_a_break(tmp_path):
    path = write_lines(tmp_path / "x.pdb", [x for x in LINES if not 20 < number(x) < 30])
    structure = read_structure(path)
    truth = map_structure(structure, structure.sequence)
    assert (truth.positions == structure.numbers - 1).all()
    assert (19, 20) in zip(*truth.pairs(), strict=True)


@pytest.mark.parametrize("atom", ["CA", "CB"])
def test_contacts_equal_gemmis_distances(atom):
    chain = gemmi.read_structure(str(pdb_path("2cviA")))[0][0]
    places = [one["CA" if one.name == "GLY" else atom][0].pos for one in chain]
    truth = map_structure(CLEAN, CLEAN.sequence, atom)
    i, j = truth.pairs()
    expected = [places[a].dist(places[b]) < 8 for a, b in zip(i, j, strict=True)]
    assert truth.in_contact(i, j).tolist() == expected


def test_missing_beta_carbons_are_rebuilt(tmp_path):
    path = write_lines(
        tmp_path / "x.pdb", [x for x in LINES if x[12:16].strip() in ["N", "CA", "C", "O"]]
    )
    rebuilt = map_structure(read_structure(path), CLEAN.sequence).coordinates
    assert np.nanmax(np.linalg.norm(rebuilt - CLEAN.named_atoms[:, CB], axis=1)) < 0.3


def test_a_trace_has_only_alpha_contacts(tmp_path):
    trace = read_structure(
        write_lines(tmp_path / "x.pdb", [x for x in LINES if x[12:16] == " CA "])
    )
    assert (
        map_structure(trace, CLEAN.sequence, "CA").coordinates == CLEAN.named_atoms[:, CA]
    ).all()
    with pytest.raises(InputError, match="C-alpha trace"):
        map_structure(trace, CLEAN.sequence, "CB")


@pytest.mark.parametrize("length", [30, 83, 400, 2500])
def test_another_protein_is_refused(length):
    with pytest.raises(InputError, match="not the query's protein"):
        map_structure(CLEAN, random_sequence(length))


def test_a_point_mutant_is_the_same_protein():
    mutant = CLEAN.sequence[:40] + "W" + CLEAN.sequence[41:]
    assert map_structure(CLEAN, mutant).resolved.all()


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("x.pdb", []),
        ("x.pdb", ["<html>404</html>"]),
        ("x.pdb", [LINES[0], LINES[1][:40]]),
        ("x.pdb", [x.replace(".", ",") for x in LINES]),
        ("x.pdb", [*LINES[:9], f"\x1b[32m{LINES[9]}\x1b[0m", *LINES[10:]]),
        ("x.pdb", [*LINES[:9], f" {LINES[9]}", *LINES[10:]]),
        ("x.cif", LINES),
        ("x.cif", []),
        ("x.pdb.gz", LINES),
    ],
)
def test_unreadable_files_are_named(tmp_path, name, lines):
    with pytest.raises(InputError, match=name):
        read_structure(write_lines(tmp_path / name, lines))
