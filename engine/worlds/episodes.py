"""A set of a world's episodes, ready to be played.

After `start`, a world is deterministic. If its episodes can reach few enough states, every
transition (a "move") is therefore computed once, and each step of an episode becomes a table
look-up. The scores are the same with or without the table.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .world import World

_MOST_MOVES = 1 << 19  # More would leave the processor's cache.
_MOST_BYTES = 1 << 25
_MOVE_COST = 100  # Tabulating a move costs about as much as playing this many steps.


class Episodes(NamedTuple):
    """The initial states, and either the table of moves or the address of the world's `stepper`.

    A situation is a pair of a step and a state. Its moves are consecutive in the table, one for
    each value of the action bits.
    """

    steps: int
    first_sensed: NDArray[np.int64]  # [episodes]
    first_states: NDArray[np.uint8]  # [episodes times the bytes of a state]
    stepper: int  # 0 if there is a table
    first_moves: NDArray[np.uint32]  # [episodes]: where the first situation's moves start
    moves: NDArray[np.uint64]  # high half: the next sensors; low half: the next situation
    rewards: NDArray[np.float64]  # [moves]
    pays: NDArray[np.bool_]  # [steps]: whether any move has a reward


def draw_episodes(world: World, rng: np.random.Generator, plays: float) -> Episodes:
    """Start the episodes, and tabulate their moves if that saves time over `plays` networks."""
    states = world.start(rng)
    _, sensed = world.advance(states, np.zeros(len(states), np.int64), -1)
    raw = states.reshape(-1).view(np.uint8)
    worthwhile = min(plays * world.episodes * world.steps / _MOVE_COST, _MOST_MOVES)
    if world.sensors <= 32 and (table := _list_moves(world, states, worthwhile)):
        return Episodes(world.steps, sensed, raw, 0, *table)
    none: list[Any] = [np.zeros(0, kind) for kind in (np.uint32, np.uint64, float, bool)]
    return Episodes(world.steps, sensed, raw, world.stepper.address, *none)


def _list_moves(world: World, states: NDArray[Any], most: float) -> tuple[Any, ...] | None:
    width, layers, listed = 1 << world.actions, [], 0
    states, first = _distinct(states)
    for step in range(world.steps):
        listed += len(states) * width
        to_come = len(states) * width * (world.steps - step - 1) / 2  # A cautious guess.
        if listed + to_come > most or states.nbytes * width > _MOST_BYTES or step >= 1000:
            return None
        actions = np.tile(np.arange(width), len(states))
        states = np.repeat(states, width, axis=0)
        rewards, sensed = world.advance(states, actions, step)
        states, following = _distinct(states)
        layers.append((following, sensed, rewards))

    # From the end, merge the situations that no choice of actions can tell apart.
    places, moves, payments, listed = np.zeros(len(states), np.int64), [], [], 0
    for following, sensed, rewards in reversed(layers):
        outcomes = np.column_stack([sensed << 32 | places[following], rewards.view(np.int64)])
        rows, numbers = _distinct(outcomes.reshape(-1, width, 2))
        moves.append(rows[..., 0].ravel().view(np.uint64))
        payments.append(rows[..., 1].ravel().view(np.float64))
        places, listed = listed + numbers * width, listed + len(rows) * width
    pays = np.array([part.any() for part in reversed(payments)])
    return places[first].astype(np.uint32), np.concatenate(moves), np.concatenate(payments), pays


def _distinct(rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Return the rows that differ in their bytes, and each row's number among them."""
    size = rows.itemsize * math.prod(rows.shape[1:])
    keys = rows.reshape(len(rows), -1).view(f"V{size}").ravel()
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return rows[firsts], numbers
