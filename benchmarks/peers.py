"""What a user would run in Skerry's place: short scripts, on one thread, timed from outside.

python benchmarks/peers.py FUNCTION ARGUMENT...
"""

import sys
from pathlib import Path

import numpy as np


def read_table(path):
    import pyarrow.csv

    table = pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(use_threads=False))
    columns = np.column_stack([column.to_numpy() for column in table.columns])
    return columns[:, :-1], columns[:, -1]


def lightgbm_fit(table, model, folds=0):
    """Fit once. With `folds`, also fit without so many fifths of the rows, and score on them."""
    import lightgbm

    options = {"objective": "binary", "num_threads": 1, "verbose": -1}
    rows = lightgbm.Dataset(*read_table(table))
    lightgbm.train(options, rows).save_model(model)
    if int(folds):
        fifth = np.arange(rows.num_data()) % 5
        splits = [
            (np.flatnonzero(fifth != k), np.flatnonzero(fifth == k)) for k in range(int(folds))
        ]
        lightgbm.cv(options, rows, folds=splits)


def lightgbm_predict(table, model, out):
    import lightgbm

    scores = lightgbm.Booster(model_file=model).predict(read_table(table)[0], num_threads=1)
    Path(out).write_text("".join(f"{score > 0.5:d},{score:.6g}\n" for score in scores.tolist()))


def deeptime_model(frames, lag):
    from deeptime.markov.tools import estimation

    counts = estimation.largest_connected_submatrix(estimation.count_matrix(frames, lag))
    return estimation.transition_matrix(counts, reversible=True, return_statdist=True)


def deeptime_pcca(trajectory, lag, macrostates, replicates):
    """Lump the data and each replicate by PCCA+, which is one of Skerry's six methods."""
    from deeptime.markov import pcca

    blocks = np.array_split(np.load(trajectory).astype(np.int32), 20)
    draws = np.random.default_rng(0).integers(20, size=(int(replicates), 20))
    for drawn in [range(20), *draws]:
        matrix, populations = deeptime_model([blocks[at] for at in drawn], int(lag))
        pcca(matrix.toarray(), int(macrostates), populations)


def deeptime_timescales(trajectory, *lags):
    from deeptime.markov.tools import analysis

    frames = np.load(trajectory).astype(np.int32)
    for lag in map(int, lags):
        matrix, populations = deeptime_model([frames], lag)
        analysis.timescales(matrix, lag, k=11, reversible=True, mu=populations)


def esm_head(fasta, model, out):
    """Write the contacts of ESM-2's own head, as transformers gives them."""
    import torch
    import transformers

    network = transformers.EsmModel.from_pretrained(model, attn_implementation="eager").eval()
    tokenizer = transformers.EsmTokenizer.from_pretrained(model)
    for number, sequence in enumerate(Path(fasta).read_text().split()[1::2]):
        tokens = tokenizer(sequence, return_tensors="pt")
        with torch.no_grad():
            contacts = network.predict_contacts(tokens["input_ids"], tokens["attention_mask"])
        np.savetxt(f"{out}.{number}", contacts[0].numpy(), "%.6f")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
