"""The evolve job: a user's own problem or world, on islands, under a grid of treatments."""
