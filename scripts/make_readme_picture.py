"""Draw docs/macrostates.png from the demo's lump run.

python scripts/make_readme_picture.py demo-run/lump
"""

import sys
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from skerry.jobs.api import load_results
from skerry.jobs.lump.md.figures import colour_of, draw_network, draw_territories
from skerry.jobs.report.style import STYLE

if __name__ == "__main__":
    results = load_results(sys.argv[1])
    portraits, kinetics = results.frames.portraits, results.macro_kinetics
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(7.6, 4.3), layout="constrained")
        axes = figure.subplot_mosaic("mn;rr", height_ratios=(4, 1))
        draw_territories(portraits.map, axes["m"])
        flows = kinetics.expected_transitions
        times = kinetics.passage_times.value * results.frame_time
        shares = kinetics.counted.frame_shares
        draw_network(shares, flows + flows.T, times, results.time_unit, axes["n"])
        axes["m"].set_title("Macrostates of alanine dipeptide")
        axes["n"].set_title("Mean first-passage times")
        axes["r"].set_axis_off()
        for state, height in enumerate(np.linspace(0.8, 0.1, len(portraits.rules))):
            rule = portraits.rules[state]
            axes["r"].text(-0.07, height, state, color=colour_of(state), weight="bold")
            axes["r"].text(-0.04, height, rule.text)
            scores = f"precision {rule.precision:.2f}, recall {rule.recall:.2f}"
            axes["r"].text(1, height, scores, ha="right", color="0.35")
        figure.savefig(Path(__file__).parents[1] / "docs" / "macrostates.png", dpi=130)
