"""From trajectories to the microstate model and its spectrum."""
