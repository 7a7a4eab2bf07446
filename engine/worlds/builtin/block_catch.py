"""Catch the narrow blocks and avoid the wide ones, as in MABE's default BlockCatch world.

A block drifts one cell a step around a ring while it falls towards a paddle. The paddle's sensors
see only what is straight above them, so the network must remember what it has seen.
"""

import numpy as np

WIDTH = 20  # The cells of the ring.
PADDLE = 6  # The cells of the paddle. Its sensors are on the two cells at each end.
CATCH, AVOID = 1, 2  # The widths of the two kinds of block.

SENSORS, ACTIONS, EPISODES, STEPS = 4, 2, 4 * WIDTH, 21
STATE = np.zeros(3, np.int64)  # The block's place as seen from the paddle, its drift and its width.


def start(state: np.ndarray, episode: int, rng: np.random.Generator) -> None:
    """Try each kind of block, drifting each way, from every place."""
    state[0] = episode % WIDTH
    state[1] = 1 if episode // WIDTH % 2 else -1
    state[2] = CATCH if episode < 2 * WIDTH else AVOID


def covers(state: np.ndarray, cell: int) -> int:
    """Return 1 if the block is above this cell of the paddle."""
    return int((cell - state[0]) % WIDTH < state[2])


def sense(state: np.ndarray) -> int:
    left = covers(state, 0) | covers(state, 1) << 1
    right = covers(state, PADDLE - 2) | covers(state, PADDLE - 1) << 1
    return left | right << 2


def act(state: np.ndarray, actions: int, step: int) -> float:
    """Action 1 moves the paddle left and 2 moves it right. The right ending earns 1."""
    move = (actions >> 1) - (actions & 1)
    state[0] = (state[0] + state[1] - move) % WIDTH
    if step < STEPS - 1:
        return 0.0
    caught = state[0] < PADDLE or covers(state, 0) == 1
    return 1.0 if caught == (state[2] == CATCH) else 0.0
