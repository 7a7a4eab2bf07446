"""Repeat a stream of random bits some steps late: a test of memory alone.

Action bit k must be the bit that was sensed DELAYS[k] steps ago. Fitness is the share of right
answers, so guessing earns 0.5.
"""

import numpy as np

DELAYS = (1, 2, 3)
ANSWERS = 20  # The steps that count, after the longest delay has passed.

WAIT = max(DELAYS)
SENSORS, ACTIONS, EPISODES, STEPS = 1, len(DELAYS), 32, WAIT + ANSWERS
STATE = np.zeros(1 + STEPS, np.int64)  # The step, and then the bits.


def start(state: np.ndarray, episode: int, rng: np.random.Generator) -> None:
    state[0] = 0
    state[1:] = rng.integers(0, 2, STEPS)


def sense(state: np.ndarray) -> int:
    return int(state[1 + state[0]])


def act(state: np.ndarray, actions: int, step: int) -> float:
    state[0] = step + 1
    right = 0
    if step >= WAIT:
        for k in range(ACTIONS):
            right += (actions >> k & 1) == state[1 + step - DELAYS[k]]
    return right / (ACTIONS * ANSWERS)
