"""Copies of functions that can read the world around them, but not change it.

A traced function is called once, not at every step. So one that prints, counts or draws random
numbers must fail to trace, and it does: its copy lacks the means.
"""

import builtins
import dis
import functools
import itertools
import math
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from emphlib._engine.tracing.symbols import DERIVED, Number, Table, Vector, as_python, require

# Of NumPy's names, those that act on the world, or would tell a symbol from a number.
BARRED = {"random", "save", "savetxt", "savez", "isscalar"}


def _for_symbols(function: Any, on_symbols: Callable[..., Any]) -> Any:
    """One of Python's functions that insist on a real number, taught to take a symbol."""

    def either(*args: Any) -> Any:
        if not any(isinstance(arg, Number) for arg in args):
            return function(*args)
        result = on_symbols(*(1 * arg for arg in args))  # Python takes True for 1
        require(np.isfinite(result) >= np.isfinite(args[0]))  # or it would raise an error
        return as_python(result)

    if function in (float, int):
        either.dtype = np.dtype(function)  # type: ignore[attr-defined]
    return either


_MATH = {"pow": np.power, "atan": np.arctan, "atan2": np.arctan2} | {
    name: getattr(np, name)
    for name in "sqrt exp expm1 log log1p log2 log10 sin cos tan tanh".split()  # noqa: SIM905
    + "floor ceil trunc fabs isnan isfinite".split()  # noqa: SIM905
}
_SUBSTITUTES = {
    getattr(math, name): _for_symbols(getattr(math, name), ufunc) for name, ufunc in _MATH.items()
}
_MATH_MODULE = SimpleNamespace(
    **{name: _SUBSTITUTES.get(x, x) for name, x in vars(math).items() if name[0] != "_"}
)
_BUILTINS = {
    name: getattr(builtins, name)
    for name in "abs all any bool dict enumerate list max min pow range round sum tuple zip".split()  # noqa: SIM905
} | {
    "float": _for_symbols(float, np.positive),
    "int": _for_symbols(int, np.trunc),
    "len": lambda thing: thing.size if isinstance(thing, Vector) else len(thing),
}


def sealed(thing: Any, done: dict[int, Any] | None = None) -> Any:
    """A read-only copy of `thing` as it stands now. Raises `TypeError` if there can be none."""
    done = {} if done is None else done
    thing = getattr(thing, "py_func", thing)
    if thing is None or isinstance(thing, Real | str | np.bool_ | np.ufunc) or thing is np:
        return thing
    if thing is Any:  # in an annotation
        return thing
    if thing is math:
        return _MATH_MODULE
    if isinstance(thing, FunctionType):
        return done.get(id(thing)) or _function(thing, done)
    if isinstance(thing, functools.partial):
        parts = sealed((thing.func, *thing.args), done)
        return functools.partial(*parts, **sealed(thing.keywords, done))
    if type(thing) in (list, tuple):
        return tuple(sealed(item, done) for item in thing)
    if type(thing) is dict:
        return MappingProxyType({key: sealed(item, done) for key, item in thing.items()})
    if type(thing) is np.ndarray and thing.dtype.kind in "biuf":
        view = thing.view(Table)
        view.flags.writeable = False
        return view
    if getattr(thing, "__name__", "") in DERIVED and type(thing) is type(np.where):
        return thing
    if callable(thing) and getattr(math, getattr(thing, "__name__", ""), None) is thing:
        return _SUBSTITUTES.get(thing, thing)
    raise TypeError(f"a {type(thing).__name__} may change")


def _function(function: FunctionType, done: dict[int, Any]) -> FunctionType:
    """What cannot be sealed is left undefined, which matters only on a path that uses it."""
    code, names = function.__code__, _names(function.__code__)
    scope: dict[str, Any] = {"__builtins__": dict(_BUILTINS)}
    cells = tuple(CellType() for _ in code.co_freevars)
    copy = done[id(function)] = FunctionType(code, scope, closure=cells)
    copy.__defaults__ = sealed(function.__defaults__, done)
    copy.__kwdefaults__ = dict(sealed(function.__kwdefaults__ or {}, done))
    for name in names & function.__globals__.keys():
        scope["__builtins__"].pop(name, None)
        with suppress(TypeError):
            scope[name] = _variable(function.__globals__[name], names, done)
    for cell, original in zip(cells, function.__closure__ or (), strict=True):
        with suppress(TypeError, ValueError):
            cell.cell_contents = _variable(original.cell_contents, names, done)
    return copy


def _variable(thing: Any, names: frozenset[str], done: dict[int, Any]) -> Any:
    """Of a module, a function gets those of its variables that it names."""
    if not isinstance(thing, ModuleType) or thing in (np, math):
        return sealed(thing, done)
    found = {}
    for name in names & vars(thing).keys():
        with suppress(TypeError):
            found[name] = _variable(vars(thing)[name], names - {name}, done)
    frozen = {name: staticmethod(value) for name, value in found.items()} | {"__slots__": ()}
    return type(thing.__name__, (), frozen)()


@functools.lru_cache(1024)
def _names(code: CodeType) -> frozenset[str]:
    """The globals and attributes that `code` mentions."""
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        if step.opname == "IS_OP" and isinstance(before.argval, bool):
            raise TypeError("a symbol never is True or False")
        outer = step.opname == "STORE_DEREF" and step.argval in code.co_freevars
        if outer or step.opname == "STORE_GLOBAL":
            raise TypeError(f"it assigns to {step.argval}")
    if BARRED & {*code.co_names}:
        raise TypeError("it uses a part of NumPy that symbols cannot stand in for")
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return frozenset(code.co_names).union(*inner)
