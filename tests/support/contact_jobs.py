"""A small contacts job on the demo's chains, and readers of what it writes."""

import csv
import shutil

from skerry.contacts.structures import read_structure

from .proteins import pdb_path, write_lines

TRAIN = ["1lpbA", "1mr1D", "2va0A", "2xcjA", "2xdgA", "3a4rA", "1y1lA", "2i39A"]
TEST = ["2cviA", "1i8nA"]
QUICK = {"islands": 2, "updates": 48}


def sequence_of(name):
    return read_structure(pdb_path(name)).sequence


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rr_pairs(path):
    cells = [line.split() for line in path.read_text().splitlines() if line[0].isdigit()]
    return {(int(i), int(j)): float(score) for i, j, _, _, score in cells}


def make_job(folder, train=TRAIN, test=TEST, **keys):
    (folder / "pdb").mkdir(exist_ok=True)
    for name in TRAIN + TEST:
        shutil.copy(pdb_path(name), folder / "pdb")
    data = {
        "structures": str(folder / "pdb"),
        "train": str(write_lines(folder / "train.txt", train)),
        "test": str(write_lines(folder / "test.txt", test)),
    }
    return {"job": "contacts", "data": data, "evolution": QUICK} | keys
