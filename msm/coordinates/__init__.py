"""From MD coordinates to microstates, and from macrostates back to what they look like.

The way in is `files`, `molecules`, `featuriser` (or `given`, for the user's own features),
`timeline`, `tica` and `clustering`. The way out is `pairing`, `holdout`, `portraits` and
`ensembles`. Only the functions that open MD files or compute RMSD need mdtraj.

Distances and angles have their own loops here, tICA's algebra comes from NumPy and k-means from
SciPy, because importing deeptime or scikit-learn takes longer than those steps. The tests compare
the results with mdtraj and deeptime.
"""
