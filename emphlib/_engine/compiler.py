"""How the kernel's plain classes and functions become cached machine code."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import extending
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

Array = NDArray[Any]
Memory = Any  # a NumPy record: the mutable scalars of an otherwise frozen object
T = TypeVar("T")

# Reference counts would cost more than the arithmetic, and the kernel allocates nothing.
# No fastmath: results must not depend on how a sweep is split, or on who runs it.
OPTIONS = {"_nrt": False, "error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}


class _Part(numba.types.NamedTuple):
    """A type of our own, so that our methods do not appear on everyone's named tuples."""


extending.register_model(_Part)(extending.models.TupleModel)


def compiled(thing: T) -> T:
    """Let the kernel call this function, or the methods of this NamedTuple.

    Methods that share a name must take the same number of arguments, and no field may have it.
    """
    if not inspect.isclass(thing):
        return cast(T, extending.register_jitable(**OPTIONS)(thing))
    typeof = extending.typeof_impl
    typeof.register(thing, lambda part, c: _Part([typeof(field, c) for field in part], thing))
    for name, member in vars(thing).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            _register_method(name, member.__code__.co_argcount)
    return cast(T, thing)


@cache
def _register_method(name: str, count: int) -> None:
    def method(*arguments: Any) -> Any:
        return getattr(arguments[0].instance_class, name, None)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD  # numba cannot lower a method with *arguments
    signature = inspect.Signature([inspect.Parameter(f"x{k}", kind) for k in range(count)])
    method.__signature__ = signature  # type: ignore[attr-defined]
    extending.overload_method(_Part, name, strict=False, jit_options=OPTIONS)(method)


@cache
def record_type(**fields: type) -> np.dtype[Any]:
    """The type of a record whose fields are attributes, in Python as in compiled code."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def memory(**fields: type) -> Memory:
    """A record of zeros with the given fields."""
    return np.zeros(1, record_type(**fields))[0]


class _Cache(FunctionCache):
    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # the disk is full, which is no reason not to run
            super().save_overload(signature, compiled)


def variant(part: Any) -> str:
    """A name for the types in `part`: numba's own takes longer to find than a small job to run."""
    if isinstance(part, tuple):
        return f"{type(part).__name__}({','.join(map(variant, part))})"
    return str(part.itemsize) if isinstance(part, np.ndarray) else ""


@cache
def entry_point(function: Any, variant: str) -> Callable[..., Any]:
    """Compile `function` for one `variant` of its argument types, or load it from disk.

    numba watches only the entry point's own file. Naming the cache after every file of the
    kernel means that no edit is missed, and one name per variant keeps processes that compile
    at the same time from writing to the same index.
    """
    digest = hashlib.sha256(variant.encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    copy = FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:16]}"
    kernel = numba.njit(copy, nogil=True, **OPTIONS)
    with suppress(RuntimeError):  # there is no folder to write to, so each process compiles
        kernel._cache = _Cache(copy)
    return cast(Callable[..., Any], kernel)
