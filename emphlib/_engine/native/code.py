"""Writing a routine for LLVM: its arrays, loops and arithmetic.

A value is a float or a *pack* of floats, on which the processor works in one instruction.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock

from emphlib._engine.compiler import Array
from emphlib._engine.hooks import ROUTINE
from emphlib._engine.tracing.symbols import C_FUNCTIONS, INTRINSICS

FLOAT, WHOLE, INDEX, TEST = ir.DoubleType(), ir.IntType(64), ir.IntType(32), ir.IntType(1)
Value = Any
PACK = 8  # floats in the widest registers
LISTED = 64  # places in a header's list

_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
_LOGIC = {"logical_and": "and_", "logical_or": "or_", "logical_not": "not_"}


class Library:
    """Routines that share a *header*: a list of the sizes and the arrays' addresses they need.

    Their `own` arrays, of these lengths, follow the list, where it takes no register to find them.
    """

    def __init__(
        self, writers: Mapping[str, Callable[["Code"], Value]], own: Mapping[str, int] = {}
    ) -> None:
        self.module, self.needs = ir.Module(), list[str]()
        self.own, self.places, self.length = own, dict[str, int](), LISTED
        for name, write in writers.items():
            code = Code(self, name)
            code.builder.ret(write(code) or FLOAT(0))
        with global_compiler_lock:
            binding.initialize_native_target()
            binding.initialize_native_asmprinter()
            features = binding.get_host_cpu_features().flatten()
            if "+avx" in features:  # clearing the wide registers would slow each small update
                features += ",-vzeroupper"
            target = binding.Target.from_default_triple()
            machine = target.create_target_machine(binding.get_host_cpu_name(), features, jit=True)
            parsed = binding.parse_assembly(str(self.module))
            parsed.verify()
            self._engine = binding.create_mcjit_compiler(parsed, machine)  # owns the code
            self._engine.finalize_object()
            self.addresses = {name: self._engine.get_function_address(name) for name in writers}

    def place(self, name: str) -> int:
        """Where one of their own arrays starts. Those that no routine uses take no room."""
        if name not in self.places:
            self.places[name] = self.length
            self.length += padded(self.own[name]) + PACK  # or all would share one part of the cache
        return self.places[name]

    def header(self, things: Mapping[str, int | Array]) -> Array:
        """The caller keeps `things` alive for as long as the routines run."""
        header = aligned_zeros(self.length)
        needed = (things[name] for name in self.needs)
        listed = [x.ctypes.data if isinstance(x, np.ndarray) else x for x in needed]
        header[:LISTED].view(np.int64)[: len(listed)] = listed
        return header


class Code:
    """One routine, as it is being written. Python's integers can stand for whole numbers."""

    def __init__(self, library: Library, name: str) -> None:
        function = ir.Function(library.module, ROUTINE, name)
        self.library, self.builder = library, ir.IRBuilder(function.append_basic_block())
        self.header, self.argument = function.args
        self._outside: list[Any] = []  # the blocks that lead into the loops that we are in

    def given(self, name: str) -> Value:
        """A size or an address from the header."""
        if name in self.library.own:
            return self.address(self.header, self.library.place(name))
        needs = self.library.needs
        needs += [] if name in needs else [name]
        with self.builder.goto_block(self._outside[0] if self._outside else self.builder.block):
            return self.load(self.header, needs.index(name), kind=WHOLE)

    def whole(self, op: str, a: Value, b: Value) -> Value:
        """Arithmetic on whole numbers, or their comparison."""
        a, b = (WHOLE(x) if isinstance(x, int) else x for x in (a, b))
        if op in "+*":
            return self.builder.add(a, b) if op == "+" else self.builder.mul(a, b)
        return self.builder.icmp_signed(op, a, b)

    def address(self, array: Value, index: Value, size: int = 8) -> Value:
        start = self.given(array) if isinstance(array, str) else array
        return self.whole("+", start, self.whole("*", index, size))

    def load(self, array: Value, index: Value = 0, width: int = 1, kind: Any = FLOAT) -> Value:
        """`width` entries of an array, which is named in the header or given by its address."""
        size = 4 if kind is INDEX else 8
        pointer = _pack(kind, width).as_pointer()
        place = self.builder.inttoptr(self.address(array, index, size), pointer)
        value = self.builder.load(place, align=size)
        return self.builder.zext(value, WHOLE) if kind is INDEX else value

    def store(self, array: Value, index: Value, value: Value) -> None:
        value = WHOLE(value) if isinstance(value, int) else value
        place = self.builder.inttoptr(self.address(array, index), value.type.as_pointer())
        self.builder.store(value, place, align=8)

    def repeat(
        self, count: Value, body: Callable[[Value, Value], Value], carried: Value = None
    ) -> Value:
        """`carried = body(k, carried)` for each k below `count`, unrolled if that is an int."""
        if isinstance(count, int):
            for k in range(count):
                carried = body(k, carried)
            return carried
        builder, before = self.builder, self.builder.block
        loop, after = builder.append_basic_block(), builder.append_basic_block()
        builder.cbranch(self.whole(">", count, 0), loop, after)
        builder.position_at_end(loop)
        first = FLOAT(0) if carried is None else carried
        k, so_far = builder.phi(WHOLE), builder.phi(first.type)
        self._outside.append(before)
        new, next_k, end = body(k, so_far) or so_far, self.whole("+", k, 1), builder.block
        self._outside.pop()
        builder.cbranch(self.whole("<", next_k, count), loop, after)
        builder.position_at_end(after)
        last = builder.phi(first.type)
        for phi, start, step in [(k, WHOLE(0), next_k), (so_far, first, new), (last, first, new)]:
            phi.add_incoming(start, before)
            phi.add_incoming(step, end)
        return None if carried is None else last

    @contextmanager
    def rarely(self, test: Value) -> Iterator[None]:
        with self.builder.if_then(test, likely=False):
            yield

    def spread(self, value: Value, width: int) -> Value:
        """`value` as a pack of `width`, if it is not one."""
        if width_of(value) == width:
            return value
        pack = self.builder.insert_element(_pack(value.type, width)(None), value, INDEX(0))
        return self.builder.shuffle_vector(pack, pack, _pack(INDEX, width)(None))

    def lanes(self, value: Value, width: int) -> list[Value]:
        if width_of(value) == 1:
            return [value] * width
        return [self.builder.extract_element(value, INDEX(lane)) for lane in range(width)]

    def pick(self, pack: Value, position: Value) -> Value:
        """One entry of a pack. LLVM would go through memory, which is slow for a few."""
        if width_of(pack) > 4:
            return self.builder.extract_element(pack, position)
        picked, *others = self.lanes(pack, width_of(pack))
        for k, other in enumerate(others, 1):
            picked = self.builder.select(self.whole("==", position, k), other, picked)
        return picked

    def positions(self, op: str, width: int, limit: Value) -> Value:
        """Which of 0, 1, … `width` - 1 compare so with `limit`."""
        each = _pack(WHOLE, width)(list(range(width))) if width > 1 else WHOLE(0)
        return self.whole(op, each, self.spread(limit, width))

    def number(self, value: Value) -> Value:
        is_test = getattr(value.type, "element", value.type) == TEST
        return self.builder.uitofp(value, _pack(FLOAT, width_of(value))) if is_test else value

    def test(self, value: Value) -> Value:
        is_test = getattr(value.type, "element", value.type) == TEST
        return value if is_test else self.builder.fcmp_unordered("!=", value, value.type(None))

    def any(self, value: Value) -> Value:
        bits = ir.IntType(width_of(value))
        return self.whole("!=", self.builder.bitcast(self.test(value), bits), bits(0))

    def apply(self, op: str, *args: Value) -> Value:
        """NumPy's function of that name. Nothing is fused or reordered, so packs change no bit."""
        builder, width = self.builder, max(map(width_of, args))
        if op in C_FUNCTIONS:
            return self.by_lane(lambda *one: self._call(C_FUNCTIONS[op], one), *args)
        if op in _LOGIC:
            return getattr(builder, _LOGIC[op])(*(self.spread(self.test(a), width) for a in args))
        packs = [self.spread(self.number(arg), width) for arg in args]
        if op in _ARITHMETIC:
            return getattr(builder, _ARITHMETIC[op])(*packs)
        if op in _COMPARISONS:
            return builder.fcmp_ordered(_COMPARISONS[op], *packs)
        if op == "not_equal":
            return builder.fcmp_unordered("!=", *packs)
        if op == "negative":
            return builder.fneg(*packs)
        if op == "where":
            return builder.select(self.spread(self.test(args[0]), width), *packs[1:])
        return self._call(f"llvm.{INTRINSICS[op]}.{f'v{width}' if width > 1 else ''}f64", packs)

    def by_lane(self, function: Callable[..., Value], *args: Value) -> Value:
        width = max(map(width_of, args))
        columns = [self.lanes(self.number(arg), width) for arg in args]
        answers = [function(*row) for row in zip(*columns, strict=True)]
        pack = self.spread(answers[0], width)
        for lane in range(1, width):
            pack = self.builder.insert_element(pack, answers[lane], INDEX(lane))
        return pack

    def call_routine(self, address: Value, header: Value) -> Value:
        routine = self.builder.inttoptr(address, ROUTINE.as_pointer())
        return self.builder.call(routine, [header, WHOLE(0)])

    def _call(self, name: str, args: Sequence[Value]) -> Value:
        kind = ir.FunctionType(args[0].type, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.library.module, kind, name)
        return self.builder.call(function, args)


def padded(count: int) -> int:
    return -(-count // PACK) * PACK


def aligned_zeros(count: int) -> Array:
    """Placed so that no pack straddles two cache lines."""
    spare = np.zeros(count + PACK)
    return spare[-spare.ctypes.data // 8 % PACK :][:count]


def width_of(value: Value) -> int:
    return int(getattr(value.type, "count", 1))


def _pack(kind: Any, width: int) -> Any:
    return ir.VectorType(kind, width) if width > 1 else kind
