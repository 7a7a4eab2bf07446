"""The kinetics of microstates and macrostates."""
