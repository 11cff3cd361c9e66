"""Stand-ins for numbers and vectors, which write down the arithmetic that is done to them.

Whatever they do not support raises an exception, and is then left to the interpreter.
"""

import functools
import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from emphlib._engine.tracing import kinds
from emphlib._engine.tracing.tape import TESTS, ZERO, Node, Tape

ARITHMETIC = {"add", "subtract", "multiply", "divide", "negative"}
INTRINSICS = {"absolute": "fabs"} | {f: f for f in ("sqrt", "floor", "ceil", "trunc", "rint")}
C_FUNCTIONS = {"power": "pow", "arctan": "atan", "arctan2": "atan2"} | {
    f: f for f in ("exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan", "tanh")
}
PRIMITIVES = {*ARITHMETIC, *INTRINSICS, *C_FUNCTIONS, *TESTS}
EXACT = 2**53  # past this a float cannot stand for one of Python's integers
CHOICES = 8  # a number that indexes a list is tried as each whole number below this


class Fork(BaseException):
    """The function has asked about a condition that this path has not decided."""


def require(condition: Any) -> None:
    """Leave the cases in which `condition` fails to the interpreter."""
    if not condition:
        raise ArithmeticError


def _unsupported(*arguments: Any) -> NoReturn:
    raise TypeError("a symbol has no value")


class Symbol(NDArrayOperatorsMixin):
    def __init__(self, tape: Tape, node: Node) -> None:
        self.tape, self.node = tape, node
        self.kind = kinds.FLOAT

    __repr__ = __format__ = _unsupported

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
        (target,) = options.pop("out", [None])
        require(method == "__call__" and not options)
        if any(isinstance(arg, np.ndarray) and arg.ndim for arg in args):
            # A short array, such as a state: NumPy takes its entries one by one.
            boxed = (np.array(arg, object) if isinstance(arg, Number) else arg for arg in args)
            require(not any(isinstance(arg, Vector) for arg in args))
            return ufunc(*boxed, out=target if isinstance(target, np.ndarray) else None)
        name = ufunc.__name__
        result = call(name, *args)
        if isinstance(target, Vector):
            target[:] = result
            return target
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        require(function.__name__ in DERIVED)
        return call(function.__name__, *args, **options)

    def clip(self, low: Any, high: Any) -> Any:
        return call("clip", self, low, high)


class Number(Symbol):
    """A NumPy float; or if `strict`, a Python number, which raises where NumPy's gives inf."""

    def __init__(self, tape: Tape, node: Node, strict: bool = False) -> None:
        super().__init__(tape, node)
        self.strict = strict

    def __bool__(self) -> bool:
        if self.node.op == "literal":
            return self.node is not ZERO
        if self.node not in self.tape.decided:
            raise Fork(self.node)
        return self.tape.decided[self.node]

    def __index__(self) -> int:
        if self.node.op in TESTS:
            return int(bool(self))
        require(self.strict or _counts_tests(self.node))
        return next(k for k in range(CHOICES) if self == k)

    def __float__(self) -> float:  # or Python would ask __index__
        require(self.node.op in TESTS)
        return float(bool(self))

    def __round__(self) -> "Number":
        return as_python(np.rint(self))

    def __getattr__(self, name: str) -> Any:  # how NumPy asks an array's entries for, say, a cosine
        if name not in PRIMITIVES:
            raise AttributeError(name)
        return functools.partial(getattr(np, name), self)


class Vector(Symbol):
    """A vector with an entry for each weight. Changing it in place gives it a new node."""

    __array__ = __bool__ = _unsupported

    def __setitem__(self, where: Any, value: Any) -> None:
        if isinstance(where, Vector):
            require(where.node.op in TESTS and not isinstance(value, Vector))
            value = apply("where", where, value, self)
        else:
            require(where is ... or (isinstance(where, slice) and where == slice(None)))
        # NumPy would cut a fraction off, or refuse it.
        require(self.kind == kinds.FLOAT or self.kind == _kind(value) == kinds.BOOLEAN)
        self.node = node_of(self.tape, value)

    def fill(self, value: Any) -> None:
        self[:] = value

    def copy(self) -> "Vector":
        return call("copy", self)

    def sum(self) -> Number:
        return call("sum", self)

    def mean(self) -> Any:
        return self.sum() / self.size

    def dot(self, other: "Vector") -> Number:
        return call("dot", self, other)

    @property
    def size(self) -> Number:
        return Number(self.tape, self.tape.node("input", label="size"), strict=True)


class Table(np.ndarray[Any, Any]):
    """A constant array, which symbols can index."""

    def __getitem__(self, key: Any) -> Any:
        indices = key if isinstance(key, tuple) else (key,)
        symbols = [index for index in indices if isinstance(index, Number)]
        if not symbols or len(indices) < self.ndim:
            return np.asarray(self)[key]
        flat: Any = 0
        for index, size in zip(indices, self.shape, strict=True):
            require(_strict(index) and (index >= 0) & (index < size) & (np.floor(index) == index))
            flat = flat * size + index
        tape = symbols[0].tape
        found = Number(tape, tape.node("lookup", flat.node, label=(tape.keep(self), self.size)))
        found.kind = kinds.WHOLE if self.dtype.kind in "iu" else kinds.FLOAT
        return found != 0 if self.dtype == bool else found


def node_of(tape: Tape, value: Any) -> Node:
    if isinstance(value, Symbol):
        return value.node
    require(isinstance(value, Real | np.bool_) or value.shape == ())
    return tape.number(float(value))


def as_python(number: Any) -> Number:
    python = Number(number.tape, number.node, strict=True)
    python.kind = number.kind
    return python


def _counts_tests(node: Node) -> bool:
    """Whether NumPy would make an integer of it, as of ``2 * (v > 0)``."""
    if node.op in ("add", "subtract", "multiply"):
        return all(map(_counts_tests, node.args))
    return node.op in (*TESTS, "literal", "constant")


def _strict(value: Any) -> bool:
    return value.strict if isinstance(value, Number) else type(value) in (bool, int, float)


def _kind(value: Any) -> int:
    if not isinstance(value, Symbol):
        return kinds.of_constant(value)
    # One of Python's numbers may be an int.
    return min(value.kind, kinds.WHOLE) if _strict(value) else value.kind


def call(name: str, *args: Any, **options: Any) -> Any:
    """NumPy's function of that name, on symbols and numbers."""
    operands = [*(args[1:] if name == "where" else args), *options.values()]
    kind = kinds.of_result(name, max(map(_kind, operands)))
    if kind is None or (name == "invert" and _strict(args[0])):  # Python's ~True is -2
        _unsupported()
    result = DERIVED[name](*args, **options) if name in DERIVED else apply(name, *args)
    if isinstance(result, Symbol):
        result.kind = kind
    return result


def apply(op: str, *args: Any, label: Any = None) -> Any:
    """A primitive function of symbols and numbers."""
    tape = next(arg.tape for arg in args if isinstance(arg, Symbol))
    nodes = [node_of(tape, arg) for arg in args]
    require(op in PRIMITIVES or op in ("where", "call"))
    node = tape.node(op, *nodes, label=label)
    if any(isinstance(arg, Vector) for arg in args):
        return Vector(tape, node)
    return Number(tape, node, all(map(_strict, args)))


def _divide(a: Any, b: Any) -> Any:
    if _strict(a) and _strict(b):
        require(b != 0)
    return apply("divide", a, b)


def _power(a: Any, b: Any) -> Any:
    if isinstance(b, Real) and b == 2:
        return a * a
    result = apply("power", a, b)
    if _strict(result):
        require(abs(result) < EXACT)
    return result


def _floor_divide(a: Any, b: Any) -> Any:
    """By a whole number, for which rounding cannot move the quotient past one."""
    require((np.floor(b) == b) & (abs(b) < EXACT) & (abs(a) < EXACT))
    return np.floor(a / b)


def _bitwise(op: str) -> Callable[..., Any]:
    def on_tests(*args: Any) -> Any:
        tests = (*TESTS, "literal")
        require(all(isinstance(a, bool | np.bool_) or a.node.op in tests for a in args))
        return apply(op, *args)

    return on_tests


def _sum(a: Any) -> Number:
    require(isinstance(a, Vector))
    return Number(a.tape, a.tape.node("sum", a.node))


def _dot(a: Any, b: Any) -> Any:
    require(isinstance(a, Vector) and isinstance(b, Vector))
    return (a * b).sum()


def _where(test: Any, yes: Any, no: Any) -> Any:
    if any(isinstance(arg, list | tuple | np.ndarray) for arg in (yes, no)):
        return np.asarray(yes if test else no)
    return apply("where", test, yes, no)


def _clip(a: Any, low: Any, high: Any) -> Any:
    a = a if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


DERIVED: dict[str, Callable[..., Any]] = {
    "divide": _divide,
    "power": _power,
    "floor_divide": _floor_divide,
    "remainder": lambda a, b: a - b * _floor_divide(a, b),
    "square": lambda a: a * a,
    "positive": lambda a: 1 * a,
    "fabs": abs,
    "greater": lambda a, b: apply("less", b, a),
    "greater_equal": lambda a, b: apply("less_equal", b, a),
    "bitwise_and": _bitwise("logical_and"),
    "bitwise_or": _bitwise("logical_or"),
    "invert": _bitwise("logical_not"),
    "maximum": lambda a, b: apply("where", (a > b) | (a != a), a, b),
    "minimum": lambda a, b: apply("where", (a < b) | (a != a), a, b),
    "sign": lambda a: apply("where", a > 0, 1, apply("where", a < 0, -1, a)),
    "isnan": lambda a: a != a,
    "isfinite": lambda a: abs(a) < math.inf,
    "where": _where,
    "clip": _clip,
    "matmul": _dot,
    "dot": _dot,
    "norm": lambda a: np.sqrt(_dot(1.0 * a, a)),
    "sum": _sum,
    "mean": lambda a: a.mean(),
    "copy": lambda a: type(a)(a.tape, a.node),
    "zeros_like": lambda a: 0 * a,
    "ones_like": lambda a: 0 * a + 1,
}
