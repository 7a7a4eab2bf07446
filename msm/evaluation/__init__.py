"""Judging lumpings: the evidence, bootstrap replicates and the paper's other measures."""
