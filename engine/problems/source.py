"""A user's Python file: running it with its parameters, and reporting errors in it."""

import ast
import difflib
import hashlib
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from inspect import signature, unwrap
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

from ...common.errors import InputError
from ...common.text import read_text

Function = Callable[..., Any]


@dataclass(frozen=True)
class UserFile:
    """The text of a problem or a world. Nothing in it runs until `execute` is called.

    A parameter replaces the first value assigned to the top-level variable of that name, in upper
    or lower case. Later lines of the file see the new value.
    """

    path: Path
    text: str
    parameters: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: str | Path, parameters: Mapping[str, Any] | None = None) -> Self:
        return cls(Path(path).absolute(), read_text(Path(path)), dict(parameters or {}))

    def __hash__(self) -> int:
        return hash((self.path, self.text))

    def execute(self) -> dict[str, Any]:
        """Run the file, and return the names that it defines."""
        digest = hashlib.sha256(repr(self).encode()).hexdigest()[:12]
        module = ModuleType(f"skerry_user_{digest}")
        vars(module).update(__file__=str(self.path), __parameter__=self._parameter)
        sys.modules[module.__name__] = module  # Dataclasses, pickle and numba look for it there.
        if str(self.path.parent) not in sys.path:
            sys.path.append(str(self.path.parent))  # It may import the files beside it.
        with self.reporting_errors():
            exec(compile(self._with_parameters(), self.path, "exec"), vars(module))
        return vars(module)

    def function(self, names: Mapping[str, Any], name: str, *arguments: str) -> Function:
        """Return the function `name`, which must take these arguments."""
        wanted = f"{name}({', '.join(arguments)})"
        if not callable(function := names.get(name)):
            raise InputError(f"{self.path} does not define the function {wanted}")
        try:
            signature(function).bind(*arguments)
        except TypeError:
            raise self.error_at(function, f"{name} must be defined as {wanted}") from None
        found: Function = function
        return found

    def error_at(self, where: Function | str, problem: str) -> InputError:
        """Return an `InputError` that gives the line of a function or of a top-level variable."""
        if code := getattr(unwrap(where) if callable(where) else None, "__code__", None):
            definitions = (n for n in ast.walk(self._tree()) if isinstance(n, ast.FunctionDef))
            lines = [node.lineno for node in definitions if node.name == code.co_name]
            if len(lines) != 1 or code.co_filename != str(self.path):
                return InputError(f"{code.co_filename}, line {code.co_firstlineno}: {problem}")
        else:
            lines = [node.lineno for name, node in _assignments(self._tree()) if name == where]
        return InputError(f"{self.path}{f', line {lines[0]}' if lines else ''}: {problem}")

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Turn what the user's code raises into one message, with its file and line."""
        try:
            yield
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            user_frames = [frame for frame in frames if self.owns(frame.filename)]
            if isinstance(error, SyntaxError) and self.owns(error.filename or ""):
                raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}") from error
            if not user_frames:
                raise
            last = user_frames[-1]
            culprit = "the file" if last.name == "<module>" else last.name
            detail = "".join(f": {line}" for line in str(error).strip().splitlines()[:1])
            raise InputError(
                f"{last.filename}, line {last.lineno}: "
                f"{culprit} raised {type(error).__name__}{detail}"
            ) from error

    def owns(self, filename: str) -> bool:
        """Tell whether code comes from this file, or from one beside it."""
        return Path(filename).parent == self.path.parent

    def _tree(self) -> ast.Module:
        if "\0" in self.text:
            raise InputError(f"{self.path} is not a Python file")
        return ast.parse(self.text, self.path)

    def _with_parameters(self) -> ast.Module:
        tree = self._tree()
        for node in ast.walk(tree):  # numba's cache would keep another run's parameters.
            for call in getattr(node, "decorator_list", ()):
                if isinstance(call, ast.Call):
                    call.keywords = [keyword for keyword in call.keywords if keyword.arg != "cache"]
        first = dict(reversed(list(_assignments(tree))))
        for key in self.parameters:
            name = next((name for name in (key, key.upper(), key.lower()) if name in first), None)
            if name is None:
                close = difflib.get_close_matches(key.lower(), map(str.lower, first), 1)
                raise InputError(
                    f"parameters.{key}: {self.path} has no top-level variable of that name"
                    + "".join(f" (did you mean '{name}'?)" for name in close)
                )
            override = ast.parse(f"{name} = __parameter__({key!r}, {name})").body[0]
            ast.increment_lineno(override, first[name].lineno - 1)
            tree.body.insert(tree.body.index(first[name]) + 1, override)
        return tree

    def _parameter(self, key: str, default: Any) -> Any:
        """Convert a parameter to the type of its default, since YAML has no tuples or arrays."""
        value = self.parameters[key]
        if isinstance(default, np.ndarray):
            return np.array(value, np.result_type(default, np.array(value)))
        if (type(default), type(value)) in ((tuple, list), (float, int)):
            return type(default)(value)
        return value


def _assignments(tree: ast.Module) -> Iterator[tuple[str, ast.stmt]]:
    for statement in tree.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            for node in ast.walk(statement):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    yield node.id, statement


def described(value: Any) -> str:
    """Name a value that a user's function should not have returned."""
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    if isinstance(value, float | np.floating) and np.isnan(value):
        return "NaN"
    if value is None or isinstance(value, int | float | np.number):
        return str(value)
    return f"a {type(value).__name__}"


def is_number(value: Any) -> bool:
    """Tell whether `value` is one real number, of Python's or of NumPy's."""
    if isinstance(value, np.ndarray | np.generic):
        return value.ndim == 0 and value.dtype.kind in "biuf"
    return isinstance(value, int | float)


def checked_fitness(file: UserFile, function: Function, value: Any) -> float:
    """Return what a problem's fitness returned. Minus infinity may mark a genome as unfit."""
    if not (is_number(value) and value < np.inf):
        problem = f"fitness returned {described(value)}"
        raise file.error_at(function, f"{problem}: it must return one number, which may be -inf")
    return float(value)
