# Finds the macrostates of alanine dipeptide in its MD files, names them, and times their exchange.
job: lump
data: {coordinates: ["md/*.xtc"], topology: md/alanine.pdb}
lag: 2
macrostates: 3
bootstraps: 20
