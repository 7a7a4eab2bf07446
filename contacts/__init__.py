"""Proteins for contact prediction: arrays in, frozen dataclasses out, and no MPI.

alignments, structures, matrices
    Readers of users' files.
truth
    A structure laid along a query: its contacts and unresolved residues.
query, profiles, couplings, language_model
    What can be known without the structure.
conformation, traits
    Secondary structure and burial: measured on training chains, and predicted from a profile.
features
    Named features of residue pairs.
homology, datasets
    Related chains, and sets of chains to train and test on.
scoring, rr
    Top-L scores, and CASP's RR files.
files
    What the readers share.
"""
