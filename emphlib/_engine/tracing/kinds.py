"""What type NumPy would give a result. Compiled code has only floats, and must not differ."""

from typing import Any

import numpy as np

from emphlib._engine.tracing.tape import TESTS

BOOLEAN, WHOLE, FLOAT = range(3)  # WHOLE is whatever might be an integer

_TESTS = {*TESTS, "greater", "greater_equal", "isnan", "isfinite"}
_BITWISE = {"bitwise_and", "bitwise_or", "invert"}
_FRACTIONAL = {"divide", "mean", "norm"}
# Of booleans, these give what they would of 0 and 1. Others do not: True + True is True.
_CHOOSING = {"where", "maximum", "minimum", "clip", "copy", "zeros_like", "ones_like"}
_OF_BOOLEANS = {*_CHOOSING, *_BITWISE, "multiply", "absolute"}
_OF_WHOLES = {
    *_OF_BOOLEANS, "add", "subtract", "negative", "positive", "sign", "square", "power", "sum",
    "dot", "matmul", "floor_divide", "remainder", "floor", "ceil", "trunc",
}  # fmt: skip


def of_constant(value: Any) -> int:
    if value is None:  # an argument that is left out
        return BOOLEAN
    return {"b": BOOLEAN, "i": WHOLE, "u": WHOLE}.get(np.asarray(value).dtype.kind, FLOAT)


def of_result(name: str, widest: int) -> int | None:
    """By the function's name and its widest operand. None if floats cannot stand for it."""
    if name in _TESTS:
        return BOOLEAN
    if name in _FRACTIONAL:
        return FLOAT
    if widest == BOOLEAN:
        return BOOLEAN if name in _OF_BOOLEANS else WHOLE if name == "sum" else None
    if name in _BITWISE:
        return None
    return widest if name in _OF_WHOLES else FLOAT
