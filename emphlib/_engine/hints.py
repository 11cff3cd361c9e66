"""What the kernel tells the compiler. None of it changes a result."""

from collections.abc import Sized
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.cpython.unsafe.tuple import tuple_setitem

from emphlib._engine.compiler import OPTIONS

T = TypeVar("T")


def rarely(condition: bool) -> bool:
    """The condition. Compiled, it stays a branch, which the processor can guess and run past."""
    return condition


@extending.intrinsic
def _branch(typer: Any, condition: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.if_then(args[0], likely=False):
            builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        return args[0]

    return condition(condition), generate


extending.overload(rarely, strict=False, jit_options=OPTIONS)(lambda _: lambda c: _branch(c))


def afresh(numbers: T) -> T:
    """The numbers. Compiled, a tuple of floats is made anew from its bits, which saves loads.

    Constants are then spelt out in the instructions. And where a value must outlast a call, and so
    lie in memory, it is this copy that does, while the original is used from its register.
    """
    return numbers


@extending.intrinsic
def _from_bits(typer: Any, numbers: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (values,), bits, double = args, ir.IntType(64), ir.DoubleType()
        for k in range(values.type.count):
            old = builder.bitcast(builder.extract_value(values, k), bits)
            new = builder.asm(ir.FunctionType(bits, [bits]), "", "=r,0", [old], side_effect=True)
            values = builder.insert_value(values, builder.bitcast(new, double), k)
        return values

    return numbers(numbers), generate


@extending.overload(afresh, strict=False, jit_options=OPTIONS)
def _afresh(numbers: Any) -> Any:
    floats = isinstance(numbers, types.UniTuple) and numbers.dtype == types.float64
    return (lambda x: _from_bits(x)) if floats else (lambda x: x)


def as_index(x: float) -> Any:
    """The whole part of x; or if that is negative or huge, a number past the end of any array."""
    return np.uint64(int(x) if -1 < x < 2**63 else 2**63)


# Processors do just that, in one instruction.
extending.overload(as_index, strict=False, jit_options=OPTIONS)(
    lambda _: lambda x: np.uint64(int(x))
)


def with_entry(entries: tuple[T, ...], k: int, new: T) -> tuple[T, ...]:
    """The tuple with a new k-th entry. Compiled, it stays in registers, as an array would not."""
    return (*entries[:k], new, *entries[k + 1 :])


extending.overload(with_entry, strict=False, jit_options=OPTIONS)(
    lambda entries, k, new: lambda entries, k, new: tuple_setitem(entries, k, new)
)


def known(condition: object) -> Sized:
    """Something as true as `condition`. The compiler knows which, and drops the other branch."""
    return counted(int(bool(condition)))


def counted(count: int) -> Sized:
    """Something of that length. If it is short the compiler knows it, and unrolls loops over it."""
    return (0,) * count if count <= 32 else np.zeros(count)
