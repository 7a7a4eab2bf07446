from importlib import resources

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score
from support.esm import by_transformers, smallest_esm
from support.proteins import letters, random_sequence, relatives

from skerry.common.errors import InputError
from skerry.contacts.conformation import TRAITS
from skerry.contacts.features import FeatureSet, PairFeatures
from skerry.contacts.language_model import LanguageModel
from skerry.contacts.matrices import read_matrix
from skerry.contacts.query import Query
from skerry.contacts.truth import distant_pairs

LETTERS = "ACDEFGHIKLMNPQRSTVWY-"
TYPES = {"nonpolar": "GAVLIPMFW", "polar": "STNQCY", "acidic": "DE", "basic": "KRH"}


def random_traits(length):
    return np.random.default_rng(0).random((length, len(TRAITS)), np.float32)


def named(features, query, i, j, matrices=None):
    pairs = PairFeatures(features, query, random_traits(query.length), matrices)
    (values,) = pairs.sample(np.array([i]), np.array([j])).values()
    return dict(zip(features.names(), values.tolist(), strict=True))


def svmcon_by_hand(rows, traits, i, j):
    """Return the features that are not zero, one at a time from their definitions."""
    length, columns = len(rows[0]), list(zip(*rows, strict=True))
    profiles = [[column.count(letter) / len(rows) for letter in LETTERS] for column in columns]

    def residue(at):
        names = [f"profile {letter}".replace("-", "gap") for letter in LETTERS]
        state = ["helix", "strand", "coil"][traits[at, :3].argmax()]
        burial = "buried" if traits[at, 3] > 0.5 else "exposed"
        return dict(zip(names, profiles[at], strict=True)) | {state: 1, burial: 1}

    values = {}
    for anchor, centre, reach in [("i", i, 4), ("j", j, 4), ("mid", (i + j) // 2, 2)]:
        for at in range(max(centre - reach, 0), min(centre + reach + 1, length)):
            place = anchor + (f"{at - centre:+}" if at != centre else "")
            values |= {f"{place} {name}": value for name, value in residue(at).items()}
            values[f"{place} entropy"] = entropy(profiles[at])
    for place, span in [("between", range(i + 1, j)), ("chain", range(length))]:
        for name, value in (item for at in span for item in residue(at).items()):
            if place == "between" or not name.startswith("profile"):
                values[f"{place} {name}"] = values.get(f"{place} {name}", 0) + value / len(span)
    a, b = np.array(profiles[i]), np.array(profiles[j])
    values["profile cosine"] = a @ b / np.sqrt((a @ a) * (b @ b))
    values["profile correlation"] = np.corrcoef(a, b)[0, 1]
    values["mutual information"] = mutual_info_score(columns[i], columns[j])
    kinds = [kind for kind, members in TYPES.items() for at in (i, j) if rows[0][at] in members]
    values["pair " + "-".join(kinds)] = 1
    for name in ("levitt", "jernigan", "braun"):
        text = (resources.files("skerry.contacts") / "tables" / f"{name}.tsv").read_text()
        table = {line[0]: line.split()[1:] for line in text.splitlines()[1:]}
        values[f"{name} potential"] = float(table[rows[0][i]][LETTERS.index(rows[0][j])])
    return values


@pytest.mark.parametrize(
    ("length", "i", "j", "separation", "size"),
    [
        (50, 0, 6, "6", "up to 50"),
        (51, 3, 17, "14", "51-100"),
        (100, 20, 35, "15-18", "51-100"),
        (101, 51, 100, "40-49", "101-150"),
        (151, 99, 149, "50 and up", "over 150"),
    ],
)
def test_the_688_features_equal_their_definitions(length, i, j, separation, size):
    alignment = relatives(random_sequence(length, i), 9)
    ours = named(FeatureSet(["svmcon"]), Query.of(alignment), i, j)
    expected = svmcon_by_hand(letters(alignment), random_traits(length), i, j)
    expected |= {f"separation {separation}": 1, f"length {size}": 1}
    assert len(ours) == 688
    assert ours == pytest.approx(dict.fromkeys(ours, 0) | expected, abs=1e-5)


@pytest.mark.parametrize(("sequence", "depth"), [("MKVLATG", 1), ("X" * 20, 1), ("AC" * 40, 3)])
def test_default_features_are_finite_and_ignore_chunking(sequence, depth):
    query, features = Query.of(relatives(sequence, depth)), FeatureSet()
    pairs = PairFeatures(features, query, random_traits(query.length))
    i, j = distant_pairs(query.positions)
    values = np.concatenate([chunk.copy() for _, chunk in pairs.chunks(i, j)])
    assert values.shape == (len(i), len(set(features.names())))
    assert np.isfinite(values).all()
    assert (pairs.sample(i[::-1].copy(), j[::-1].copy()).values() == values[::-1]).all()


def test_a_users_matrix_is_read_at_the_pair_and_around_it():
    matrix = np.random.default_rng(0).random((30, 30), np.float32)
    matrix += matrix.T
    query = Query.of(relatives(random_sequence(30), 1))
    ours = named(FeatureSet(["svmcon"], ["m"]), query, 1, 20, {"m": matrix})
    assert ours["matrix m"] == matrix[1, 20]
    assert ours["matrix m 5x5"] == pytest.approx((matrix[:4, 18:23].sum() - matrix[1, 20]) / 24)
    assert ours["matrix m antidiagonal"] == pytest.approx(
        sum(matrix[k, 21 - k] for k in range(4)) / 5
    )
    assert ours["matrix m rank"] == pytest.approx((np.triu(matrix, 6) >= matrix[1, 20]).sum() / 30)


@pytest.mark.parametrize(
    "text",
    [
        '0\t0.5\t0.25\n0.5\t0\t2\n0.25\t2\t0\n#>META> {"workflow": [1, 2]}\n',
        "\ufeff0;0,5;0,25\r\n0,5;0;2\r\n\r\n0,25;2;0\r\n",
        "Scores\n9,.5,.25\n.5,9,2\n.25,2,9\n",
        "nan 5e-1  0.25\n0 nan 2\n0 0 nan\n",
    ],
)
def test_every_form_gives_the_same_matrix(tmp_path, text):
    (tmp_path / "x.mat").write_bytes(text.encode())
    assert read_matrix(tmp_path / "x.mat", 3).tolist() == [
        [0, 0.5, 0.25],
        [0.5, 0, 2],
        [0.25, 2, 0],
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.mat", "0 1\n1 0\n", "2 x 2, but the query has 3"),
        ("x.mat", "0 1 1\n1 0\n1 1 0\n", "line 2"),
        ("x.mat", "0 1 1\n1 0 x\n1 1 0\n", "line 2"),
        ("x.mat", "0 1 1\n1 0 inf\n1 1 0\n", "row 2, column 3"),
        ("x.npy", "0 1 1", "array of numbers"),
    ],
)
def test_bad_matrices_name_their_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_matrix(tmp_path / name, 3)


def test_esm_columns_equal_transformers_own_maps_and_head():
    name, sequence = smallest_esm(), random_sequence(20) + "XXX" + random_sequence(17, 1)
    features = FeatureSet(["esm"], [], LanguageModel(name))
    ours = named(features, Query.of(relatives(sequence, 1)), 5, 31)
    maps, contacts = by_transformers(name, sequence)
    raw, contact = maps[4, 7], contacts[5, 31]
    both = raw + raw.T
    corrected = both[5, 31] - both[5].sum() * both[31].sum() / both.sum()
    assert ours["esm layer 5 head 8"] == pytest.approx(100 * corrected, rel=2e-3)
    assert ours["esm contact"] == pytest.approx(contact.item(), rel=1e-2)
