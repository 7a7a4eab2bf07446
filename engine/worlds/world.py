"""A user's world: its file checked, and its functions compiled to step many episodes at once."""

import ctypes
import functools
import math
import time
from collections.abc import Iterable
from itertools import takewhile
from typing import Any, NoReturn

import numba
import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ..problems.compiling import compile_error, compiled, draws_globally, interpreted
from ..problems.source import UserFile, described, is_number

MOST_STATES = 64  # A network's states are the bits of one word.
_LIMITS = {"SENSORS": (0, 62), "ACTIONS": (1, 62), "EPISODES": (1, 10**6), "STEPS": (1, 10**7)}
_MOST_STEPS = 10**7
_MOST_BYTES = 1 << 28
_PROBED_EPISODES, _PROBED_STEPS, _PROBING_SECONDS = 4, 50, 0.5
_DRAW_IN_START = "draw all random numbers in start, and store them in the state"
_STEPPER = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 6)


class World:
    """The world that `file` defines. Making it runs the file."""

    def __init__(self, file: UserFile) -> None:
        self.file, names = file, file.execute()
        self.sensors, self.actions, self.episodes, self.steps = (
            self._size(names, name) for name in _LIMITS
        )
        self.blank = self._blank(names.get("STATE"))
        self._start = file.function(names, "start", "state", "episode", "rng")
        self._sense = interpreted(file, file.function(names, "sense", "state"))
        self._act = interpreted(file, file.function(names, "act", "state", "actions", "step"))
        self._names = names
        for value in names.values():  # Compiled code would not see a change to them.
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
        if culprit := draws_globally(file, self._sense) or draws_globally(file, self._act):
            raise file.error_at(
                culprit, f"{culprit.__name__} draws random numbers: {_DRAW_IN_START}"
            )

        rng = np.random.default_rng(0)
        states = self.start(rng)
        #: Whether `start` draws from its generator.
        self.is_random = rng.bit_generator.state != np.random.default_rng(0).bit_generator.state
        if states.tobytes() != self.start(np.random.default_rng(0)).tobytes():
            raise file.error_at(self._start, "start must draw all its random numbers from rng")
        self._probe(states[:_PROBED_EPISODES], rng)

    def start(self, rng: np.random.Generator) -> NDArray[Any]:
        """Return the first state of every episode."""
        states = np.repeat(self.blank[None], self.episodes, axis=0)
        with self.file.reporting_errors():
            for episode, state in enumerate(states):
                made = self._start(state, episode, rng)
                if made is not None and not np.array_equal(made, state):
                    raise self.file.error_at(
                        self._start, "start must fill in the state that it is given, not return one"
                    )
        return states

    def advance(
        self, states: NDArray[Any], actions: NDArray[np.int64], step: int
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Act in each of `states`, and return the rewards and what is sensed next.

        Step -1 only senses, and the last step only acts.
        """
        before, rewards, sensed = states.copy(), np.zeros(len(states)), np.zeros_like(actions)
        addresses = (array.ctypes.data for array in (states, actions, rewards, sensed))
        if not _STEPPER(self.stepper.address)(len(states), step, *addresses):
            self.explain(before, actions[None], step)
        return rewards, sensed

    def explain(self, states: NDArray[Any], actions: NDArray[np.int64], step: int) -> NoReturn:
        """Replay `actions` in Python, to raise the compiled code's error with its line number."""
        for state, taken in zip(states.copy(), actions.T, strict=True):
            self._replay(state, taken.tolist(), step)
        raise self.file.error_at(
            self._act, "the rewards overflow, or act or sense fails once compiled"
        )

    @functools.cached_property
    def stepper(self) -> Any:
        """`advance` as a C function. Our kernels call it by address, so they compile only once."""
        kind = numba.typeof(self.blank)
        sense = self._compile("sense", kind)
        act = self._compile("act", kind, numba.int64, numba.int64)
        shape, last, readings = self.blank.shape, self.steps - 1, 1 << self.sensors

        def advance_all(count, step, first_state, actions, rewards, sensed):  # type: ignore[no-untyped-def]
            states, is_valid = numba.carray(first_state, (count, *shape)), True
            try:
                for episode in range(count):
                    state = states[episode]
                    if step >= 0:
                        rewards[episode] = act(state, actions[episode], step)
                        is_valid &= math.isfinite(rewards[episode])
                    if step < last:
                        sensed[episode] = sense(state)
                        is_valid &= 0 <= sensed[episode] < readings
            except Exception:
                return False
            return is_valid

        items = kind.dtype, numba.int64, numba.float64, numba.int64
        signature = numba.int64(numba.int64, numba.int64, *map(numba.types.CPointer, items))
        return numba.cfunc(signature)(advance_all)

    def _compile(self, name: str, *arguments: Any) -> Any:
        function: Any = compiled(self.file, self._names[name])
        try:
            function.compile(arguments)
            result = function.overloads[arguments].signature.return_type
            whole = numba.types.Integer | numba.types.Boolean
            allowed = whole | numba.types.Float if name == "act" else whole
            if not isinstance(getattr(result, "type", result), allowed):  # Unwraps Optional.
                raise TypeError(f"{name} returns {result}")
        except Exception as error:
            raise compile_error(self.file, function, error) from error
        return function

    def _size(self, names: dict[str, Any], name: str) -> int:
        if name not in names:
            raise InputError(f"{self.file.path} does not define {name}")
        value, (least, most) = names[name], _LIMITS[name]
        if not isinstance(value, int | np.integer) or not least <= value <= most:
            problem = f"{name} is {described(value)}, but must be a whole number from {least}"
            raise self.file.error_at(name, f"{problem} to {most:,}")
        return int(value)

    def _blank(self, state: Any) -> NDArray[Any]:
        if (
            not isinstance(state, np.ndarray)
            or state.dtype.hasobject
            or not state.ndim * state.size
        ):
            raise self.file.error_at("STATE", "STATE must be a NumPy array, such as np.zeros(3)")
        if self.episodes * self.steps > _MOST_STEPS:
            raise self.file.error_at("STEPS", f"EPISODES times STEPS is limited to {_MOST_STEPS:,}")
        if self.episodes * state.nbytes > _MOST_BYTES:
            raise self.file.error_at("STATE", "the states of all episodes are limited to 256 MiB")
        return np.array(state, order="C")

    def _probe(self, states: NDArray[Any], rng: np.random.Generator) -> None:
        """Play a few steps in Python, whose error messages are clearer than the compiler's."""
        deadline = time.monotonic() + _PROBING_SECONDS
        for state in takewhile(lambda _: time.monotonic() < deadline, states):
            actions = rng.integers(1 << self.actions, size=min(self.steps, _PROBED_STEPS)).tolist()
            first, second = (self._replay(state.copy(), [0, *actions], -1) for _ in range(2))
            for (function, one), (_, other) in zip(first, second, strict=True):
                if one != other:
                    raise self.file.error_at(
                        function,
                        f"{function.__name__} gives different results for the same state: "
                        + _DRAW_IN_START,
                    )

    def _replay(
        self, state: NDArray[Any], actions: Iterable[int], first_step: int
    ) -> list[tuple[Any, object]]:
        """Take `actions` in Python, checking all. Returns each call's function and outcome."""
        outcomes: list[tuple[Any, object]] = []
        with (
            self.file.reporting_errors(),
            np.errstate(divide="raise", invalid="ignore", over="ignore"),
        ):
            for step, action in enumerate(actions, first_step):
                if step >= 0:
                    reward = self._act(state, action, step)
                    if not (is_number(reward) and math.isfinite(reward)):
                        problem = f"act returned {described(reward)} at step {step}"
                        raise self.file.error_at(self._act, f"{problem}: it must return a number")
                    outcomes.append((self._act, (reward, hash(state.tobytes()))))
                if step < self.steps - 1:
                    bits, most = self._sense(state), (1 << self.sensors) - 1
                    if not (isinstance(bits, int | np.integer | np.bool_) and 0 <= bits <= most):
                        raise self.file.error_at(
                            self._sense,
                            f"sense returned {described(bits)}: with SENSORS = {self.sensors} "
                            f"it must return an int from 0 to {most}",
                        )
                    outcomes.append((self._sense, bits))
        return outcomes


@functools.lru_cache(maxsize=32)
def load_world(file: UserFile) -> World:
    """Return the world of `file`, which a process runs and compiles only once."""
    return World(file)
