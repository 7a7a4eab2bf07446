# Evolves Markov networks that catch falling blocks, and asks how much their memory helps.
job: evolve
world: block_catch
evolution: {islands: 8, updates: 500}
sweep: {evolution.hidden: [0, 8]}
