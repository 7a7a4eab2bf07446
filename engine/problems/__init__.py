"""Evolving a user's own genomes, from a Python file with ``create``, ``mutate`` and ``fitness``.

Nothing is imported here, so that reading a job file or its results does not load numba.

source.UserFile
    The file and its parameters.
members.ProblemIslands
    Makes the islands that the driver runs. ``island`` is the part that worlds share.
"""
