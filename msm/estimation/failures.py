"""What counts as a method's failure. A job records these and goes on; any other error is a bug."""

from numpy.linalg import LinAlgError


class NumericalError(ArithmeticError):
    """A computation did not converge, or had nothing to start from."""


FAILURES = (NumericalError, LinAlgError)
