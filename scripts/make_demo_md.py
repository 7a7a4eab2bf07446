"""Write jobs/demo/md from MSMBuilder's alanine dipeptide data (CC-BY; see jobs/demo/README.md).

python scripts/make_demo_md.py FOLDER

FOLDER is msmb_data/alanine_dipeptide of github.com/msmbuilder/msmb_data.
"""

import shutil
import sys
from pathlib import Path

import mdtraj as md
import numpy as np

OUT = Path(__file__).parents[1] / "jobs" / "demo" / "md"
STRIDE, FRAMES = 5, 1000
STEPS_PER_PS = 500  # The original has a frame every picosecond, and steps of 2 fs.

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    OUT.mkdir(exist_ok=True)
    shutil.copyfile(folder / "ala2.pdb", OUT / "alanine.pdb")
    times = STRIDE * np.arange(FRAMES)
    for run in range(10):
        frames = md.load(folder / f"trajectory-{run}.dcd", top=folder / "ala2.pdb", stride=STRIDE)
        with md.formats.XTCTrajectoryFile(str(OUT / f"run{run}.xtc"), "w") as file:
            file.write(frames.xyz[:FRAMES], time=times, step=STEPS_PER_PS * times)
