"""One protein, written as simulation programs write it, gives the clean chain or a refusal."""

from dataclasses import dataclass, replace
from itertools import groupby

import gemmi
import numpy as np
import pytest
from support.proteins import number, pdb_lines, pdb_path, write_lines

from skerry.common.errors import InputError
from skerry.contacts.structures import read_structure
from skerry.contacts.truth import map_structure


@dataclass(frozen=True)
class Residue:
    name: str
    number: int
    atoms: dict
    chain: str = "A"
    segment: str = ""


def residues_of(name, shift=0.0):
    groups = [list(lines) for _, lines in groupby(pdb_lines(name), lambda line: line[17:27])]
    return [
        Residue(
            lines[0][17:20],
            number(lines[0]),
            {x[12:16].strip(): np.float64([x[30:38], x[38:46], x[46:54]]) + shift for x in lines},
        )
        for lines in groups
    ]


def text_of(residues, scale=1.0):
    return [
        f"ATOM      1  {atom:<4}{one.name:<4}{one.chain:1}{one.number:4}    "
        f"{x * scale:8.3f}{y * scale:8.3f}{z * scale:8.3f}  1.00  0.00      {one.segment:<4}"
        for one in residues
        for atom, (x, y, z) in one.atoms.items()
    ]


def changed(residues, first=None, **fields):
    return [
        replace(one, number=one.number if first is None else first + at, **fields)
        for at, one in enumerate(residues)
    ]


def capped(residues, first="O", second="OXT"):
    atoms = {first if name == "O" else name: xyz for name, xyz in residues[-1].atoms.items()}
    return [*residues[:-1], replace(residues[-1], atoms=atoms | {second: atoms["C"] + 0.7})]


PROTEIN, PARTNER = residues_of("2cviA"), residues_of("1i8nA", 60)
COPY = residues_of("2cviA", -60)
CLEAN = read_structure(pdb_path("2cviA"))
PARTNERS_SEQUENCE = read_structure(pdb_path("1i8nA")).sequence
NAMES = [
    {},
    {"LYS": "LYSH", "HIS": "HISB", "ASP": "ASPH", "GLU": "GLUH", "ARG": "ARGN", "ASN": "ASN1"},
    {"HIS": "HSD", "LYS": "LSN", "GLU": "GLUP", "ASP": "ASPP"},
    {"HIS": "HIP", "LYS": "LYP", "MET": "NMET", "GLU": "GLH", "LEU": "NLEU", "SER": "CSER"},
]
OXYGENS = [("O", "OXT"), ("OT1", "OT2"), ("OC1", "OC2"), ("O1", "O2")]
WATER = [Residue(name, 1, {"OW": np.zeros(3)}) for name in ("SOL", "TIP3", "WAT")]


def assert_clean(structure):
    assert structure.sequence == CLEAN.sequence
    np.testing.assert_allclose(structure.named_atoms, CLEAN.named_atoms, atol=0.006)


def simulated(random):
    """Return a file with the protein and another molecule, and the scale of its coordinates."""

    def pick(choices):
        return choices[random.integers(len(choices))]

    names = pick(NAMES)
    protein = [replace(one, name=names.get(one.name, one.name)) for one in PROTEIN]
    first, second = pick([(protein, PARTNER), (PARTNER, protein), (protein, COPY)])
    mark = pick(["letter", "segment", "TER", "END", "oxygen", "numbers"])
    chain, start = pick("A P"), pick([1, -5, 300])
    first = changed(first, start, chain=chain)
    follows = start if mark == "numbers" or random.random() < 0.3 else start + len(first)
    second = changed(second, follows, chain="B" if mark == "letter" else chain)
    if mark == "segment":
        first, second = changed(first, segment="PROA"), changed(second, segment="PROB")
    if mark == "oxygen":
        first = capped(first, *pick(OXYGENS))
    if random.random() < 0.3:  # Insertion codes were lost.
        at = random.integers(5, 70)
        first[at : at + 6] = [replace(one, number=start + at) for one in first[at : at + 6]]
    scale = pick([1, 1, 1, 0.1])
    between = [mark] if mark in ("TER", "END") else []
    lines = [
        *text_of(first, scale),
        *between,
        *text_of(second + changed(WATER, chain=chain), scale),
    ]
    if mark == "END" and lines[0][12:27] == text_of(second)[0][12:27]:
        return simulated(random)  # That is a second frame.
    later = [line[:30] + f"{1.0:8.3f}" + line[38:] if line[0] == "A" else line for line in lines]
    frames = [
        lines,
        ["MODEL        1", *lines, "ENDMDL", "MODEL        1", *later, "ENDMDL"],
        [*lines, "END", *later, "END"],
    ]
    return pick(frames), scale


@pytest.mark.parametrize("seed", range(60))
def test_any_mix_of_forms_gives_the_clean_chain(tmp_path, seed):
    lines, scale = simulated(np.random.default_rng(seed))
    path = write_lines(tmp_path / "x.pdb", lines)
    accept = ["nanometres"] * (scale < 1)
    if accept:
        with pytest.raises(InputError, match="--accept nanometres"):
            read_structure(path, query=CLEAN.sequence)
    assert_clean(read_structure(path, query=CLEAN.sequence, accept=accept))
    try:
        alone = read_structure(path, accept=accept)
    except InputError as error:
        advised = str(error).split("such as x_")[1].split(".")[0]
        alone = read_structure(path, advised, accept=accept)
    assert alone.sequence in (CLEAN.sequence, PARTNERS_SEQUENCE)


def test_a_segment_id_picks_its_molecule(tmp_path):
    both = changed(PARTNER, 1, chain="", segment="PROA") + changed(
        PROTEIN, chain="", segment="PROB"
    )
    path = write_lines(tmp_path / "x.pdb", text_of(both))
    assert_clean(read_structure(path, "PROB"))
    with pytest.raises(InputError, match="chains PROA, PROB"):
        read_structure(path)


def test_copies_with_no_mark_at_all_are_not_one_chain(tmp_path):
    path = write_lines(tmp_path / "x.pdb", text_of(PROTEIN + changed(COPY, 84)))
    assert_clean(read_structure(path))
    assert read_structure(path, accept=["one-chain"]).sequence == CLEAN.sequence * 2


def test_a_second_copy_does_not_fill_in_what_the_first_lacks(tmp_path):
    lines = [*text_of(PROTEIN[:70]), "TER", *text_of(changed(COPY[20:], 71))]
    read = read_structure(write_lines(tmp_path / "x.pdb", lines), query=CLEAN.sequence)
    assert read.sequence == CLEAN.sequence[:70]


@pytest.mark.parametrize(
    ("lines", "needs_query"),
    [
        ([*text_of(PROTEIN[:30]), "TER", *text_of(PROTEIN[36:])], False),
        (text_of(changed(PROTEIN[:30], 1001) + PROTEIN[36:]), False),
        ([*text_of(PROTEIN[:30]), "TER", *text_of(changed(PROTEIN[36:], 31))], True),
        (text_of(changed(PROTEIN[:30], segment="P1") + changed(PROTEIN[36:], segment="P2")), True),
    ],
    ids=["TER", "fusion", "pdb4amber", "psfgen"],
)
def test_a_missing_loop_leaves_one_protein(tmp_path, lines, needs_query):
    path, expected = (
        write_lines(tmp_path / "x.pdb", lines),
        CLEAN.sequence[:30] + CLEAN.sequence[36:],
    )
    assert read_structure(path, query=CLEAN.sequence).sequence == expected
    if needs_query:
        with pytest.raises(InputError, match="--accept one-chain"):
            read_structure(path)
    assert read_structure(path, accept=["one-chain"] * needs_query).sequence == expected


def test_a_query_of_two_molecules_is_a_complex(tmp_path):
    path = write_lines(tmp_path / "x.pdb", text_of(PROTEIN + changed(PARTNER, 1)))
    query = CLEAN.sequence + PARTNERS_SEQUENCE
    with pytest.raises(InputError, match=r"complex.*--accept one-chain"):
        read_structure(path, query=query)
    assert read_structure(path, query=query, accept=["one-chain"]).sequence == query


@pytest.mark.parametrize(
    "lines",
    [
        text_of([replace(one, number=8) for one in PROTEIN]),
        text_of([replace(one, number=(one.number + 9960) % 10_000) for one in PROTEIN]),
        [line[:20] + "AB" + line[22:] for line in text_of(PROTEIN)],
        [x for line in text_of(PROTEIN) for x in (line, line[:36] + "00" + line[38:])],
        sorted(text_of(PROTEIN), key=lambda line: line[12:16].strip() not in ("N", "CA", "C", "O")),
    ],
    ids=[
        "one number",
        "wrapped numbers",
        "two-letter chain",
        "unlettered locations",
        "added atoms",
    ],
)
def test_odd_records_keep_every_residue(tmp_path, lines):
    read = read_structure(write_lines(tmp_path / "x.pdb", lines))
    assert_clean(read)
    np.testing.assert_array_equal(read.atoms, CLEAN.atoms)


def test_a_molecule_cut_by_a_periodic_box_is_refused(tmp_path):
    middle = np.median(CLEAN.atoms[:, 0])
    torn = [
        replace(one, atoms={name: xyz + (xyz[0] < middle) * 60 for name, xyz in one.atoms.items()})
        for one in PROTEIN
    ]
    path = write_lines(tmp_path / "x.pdb", text_of(torn))
    with pytest.raises(InputError, match=r"periodic box.*odd-geometry"):
        read_structure(path)
    assert read_structure(path, accept=["odd-geometry", "one-chain"]).sequence == CLEAN.sequence


def test_other_units_are_refused_and_angstroms_never_converted(tmp_path):
    path = write_lines(tmp_path / "x.pdb", text_of(PROTEIN, 1.89))
    with pytest.raises(InputError, match=r"are 7\.\d+ apart"):
        read_structure(path, accept=["nanometres"])
    assert_clean(read_structure(pdb_path("2cviA"), accept=["nanometres"]))
    with pytest.raises(InputError, match="cannot accept 'nm'"):
        read_structure(path, accept=["nm"])


def test_a_relative_can_stand_for_the_query():
    relative = "".join("W" if at % 3 == 1 else x for at, x in enumerate(CLEAN.sequence))
    with pytest.raises(InputError, match="low-identity"):
        map_structure(CLEAN, relative)
    assert map_structure(CLEAN, relative, accept=["low-identity"]).resolved.all()


def test_mmcif_is_read_without_any_one_column_or_names_it(tmp_path):
    whole = gemmi.read_structure(str(pdb_path("2cviA")))
    whole.setup_entities()
    whole.assign_label_seq_id(force=True)
    block = whole.make_mmcif_block()
    columns = block.get_mmcif_category("_atom_site.", raw=True)
    refused = set()
    for lost in columns:
        block.set_mmcif_category("_atom_site.", {k: columns[k] for k in columns if k != lost}, True)
        try:
            assert_clean(read_structure(write_lines(tmp_path / "x.cif", [block.as_string()])))
        except InputError as error:
            refused |= {lost if lost in str(error) else str(error)}
    assert refused == {"Cartn_x", "Cartn_y", "Cartn_z", "label_atom_id", "label_comp_id"}
