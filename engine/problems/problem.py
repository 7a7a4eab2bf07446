"""A user's problem: its functions, and the checks on what they return."""

import time
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numba.extending import is_jitted
from numpy.typing import NDArray

from .compiling import compile_error, compiled, interpreted
from .isolation import IsolatedFitness
from .source import Function, UserFile, checked_fitness, described

_KINDS = "biufcSU"  # of dtype: numbers and letters
_ARGUMENTS = {
    "create": ("rng",),
    "mutate": ("genome", "rng"),
    "fitness": ("genome", "rng"),
    "cross": ("first", "second", "rng"),
}


class Problem:
    """The problem that `file` defines. Making it runs the file, and `create` once."""

    def __init__(self, file: UserFile) -> None:
        self.file, names = file, file.execute()
        self.crosses = "cross" in names
        self.functions: dict[str, Function] = {}
        for name in [*_ARGUMENTS][: 3 + self.crosses]:
            function = file.function(names, name, *_ARGUMENTS[name])
            self.functions[name] = compiled(file, function) if is_jitted(function) else function
        #: Whether every function of a birth is compiled, so that the loop can be.
        self.is_compiled = all(map(is_jitted, [*self.functions.values()][1:]))

        self.isolated = IsolatedFitness(file, self.functions["fitness"])

        example = self.call("create", np.random.default_rng(0))
        if not (isinstance(example, np.ndarray) and example.ndim and example.dtype.kind in _KINDS):
            problem = f"create returned {described(example)}: it must return a NumPy array"
            raise file.error_at(self.functions["create"], f"{problem} of numbers or letters")
        self.dtype, self.item_shape = example.dtype, example.shape[1:]
        self.founder_bytes = example.nbytes

    def call(self, name: str, *arguments: Any) -> Any:
        """Call one of the user's functions, whose last argument is a generator."""
        function = self.functions[name]
        if not is_jitted(function):
            with self.file.reporting_errors():
                return function(*arguments)
        *genomes, rng = arguments
        state, copies = rng.bit_generator.state, [genome.copy() for genome in genomes]
        try:
            return function(*arguments)
        except Exception as error:
            rng.bit_generator.state = state
            with self.file.reporting_errors():
                interpreted(self.file, function)(*copies, rng)
            raise compile_error(self.file, function, error) from error

    def genome(self, name: str, value: Any) -> NDArray[Any]:
        """Return a copy of the genome that the function `name` returned."""
        if not (
            isinstance(value, np.ndarray)
            and value.ndim
            and value.shape[1:] == self.item_shape
            and self.accepts(value.dtype)
        ):
            shape = str(("any length", *self.item_shape)).replace("'", "")
            raise self.file.error_at(
                self.functions[name],
                f"{name} returned {described(value)}: it must return a genome, which in this "
                f"problem is an array of {self.dtype} with shape {shape}",
            )
        genome = np.array(value, self.dtype, order="C")
        if self.dtype.kind in "iu" and value.dtype != self.dtype and (genome != value).any():
            problem = f"{name} returned numbers that do not fit in the genome's {self.dtype}"
            raise self.file.error_at(self.functions[name], problem)
        return genome

    def score(self, value: Any) -> float:
        return checked_fitness(self.file, self.functions["fitness"], value)

    def evaluate(self, genome: NDArray[Any], rng: np.random.Generator) -> float:
        if self.is_slow:
            return self.isolated(genome, rng)
        start = time.perf_counter()
        value = self.call("fitness", genome.copy(), rng)
        self.isolated.note(time.perf_counter() - start)
        return self.score(value)

    @property
    def is_slow(self) -> bool:
        """Whether fitness runs in another process. A compiled one never needs to."""
        return self.isolated.is_needed and not is_jitted(self.functions["fitness"])

    def try_birth(self, rng: np.random.Generator) -> None:
        """Call every function once, and check what it returns."""
        child, mate = (self.genome("create", self.call("create", rng)) for _ in range(2))
        if self.crosses:
            child = self.genome("cross", self.call("cross", child, mate, rng))
        self.evaluate(self.genome("mutate", self.call("mutate", child, rng)), rng)

    def accepts(self, dtype: np.dtype[Any]) -> bool:
        """Tell whether a child of `dtype` can be converted to the genomes' own."""
        if dtype.kind in "iu" and self.dtype.kind in "iu":
            return True
        return np.can_cast(dtype, self.dtype, "safe" if self.dtype.kind in "SU" else "same_kind")

    def direct(self, name: str) -> Function:
        """Return the function `name` without wrappers, for use in `UserFile.reporting_errors`."""
        function = self.functions.get(name)
        if name == "fitness" and self.is_slow:
            return self.evaluate
        return function if function and not is_jitted(function) else partial(self.call, name)


@lru_cache(maxsize=32)
def load_problem(file: UserFile) -> Problem:
    """Return the problem of `file`, which a process runs and compiles only once."""
    return Problem(file)
