"""A learner's vectors in memory, and the plainest way to update them: every entry, every step.

The entries of one feature make a *block*. In control a block has an entry for each action. In
prediction it has a *lane* for each step size, since the episodes do not depend on α; a vector that
does not either, such as the trace of ETD, has one entry for all lanes.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NamedTuple

from emphlib._engine import quantities
from emphlib._engine.native.code import (
    FLOAT,
    INDEX,
    LISTED,
    PACK,
    WHOLE,
    Code,
    Value,
    padded,
    width_of,
)
from emphlib._engine.native.formulas import Formulas
from emphlib._engine.native.update import Update
from emphlib._engine.tracing.paths import TROUBLE
from emphlib._engine.tracing.tape import ZERO, Node


class Shape(NamedTuple):
    """What the machine code is written for. One of `lanes` and `actions` is 1."""

    lanes: int
    actions: int
    active: int  # how many features each state has, if that is one small number; else 0
    ones: bool  # whether all their values can be taken for 1
    tabulated: bool  # whether each state's features are at hand as a dense row
    packs: int  # how many registers the weights fill, if that is few and matters; else 0
    capacity: int  # features that there is room for
    ghosts: int  # see `Lazy`

    @property
    def block(self) -> int:
        """Entries in a block, apart from lanes: the actions, padded to fill a register."""
        fits = [size for size in (1, 2, 4) if size >= self.actions]
        return fits[0] if fits else padded(self.actions)


class Vectors:
    """Writes a learner's routines. A subclass says which entries an update visits."""

    def __init__(self, code: Code, update: Update, shape: Shape) -> None:
        self.code, self.formulas, self.shape = code, update, shape
        self.numbers = Formulas(code, self.number)
        self.unrolled: dict[tuple[Node, int], tuple[Value, Formulas]] = {}

    # The routines

    def update(self) -> Value:
        """Learn from the step in the record. Gives 1 if Python must do that instead."""
        code, results = self.code, self.formulas.results
        self.prepare()
        for node in self.formulas.nodes:  # before anything that they depend on is overwritten
            if not node.is_vector:
                self.numbers(node)
        self.commit()
        for leaf in self.formulas.cells:
            self.write(leaf, self.place_of(leaf), self.numbers(results[leaf]))
        for k, leaf in enumerate(self.formulas.signals):
            code.store("signals", k, code.number(self.numbers(results[leaf])))
        return code.number(code.any(self.numbers(results[TROUBLE])))

    def values(self) -> None:
        """The value of each action, in the state whose row is the argument."""
        self.code.store("values", 0, self.value(self.code.argument))

    def measure(self) -> None:
        """Store the mean squared value error at the address that is the argument."""
        code = self.code

        def add(group: Value, total: Value) -> Value:
            value = self.value(code.load("groups", group, kind=WHOLE))
            error = code.apply("subtract", value, code.load("target", group))
            term = code.apply(
                "multiply", code.apply("multiply", code.load("mu", group), error), error
            )
            return code.apply("add", total, term)

        floor = code.spread(code.load("floor"), self.shape.lanes * self.shape.block)
        code.store(code.argument, 0, code.repeat(code.given("group count"), add, floor))

    def weights(self) -> None:
        """Store the weights, without padding, at the address that is the argument."""
        code, shape = self.code, self.shape

        def copy(feature: Value, _: None) -> None:
            block = self.current(self.formulas.w, feature)
            first = code.whole("*", feature, shape.lanes * shape.actions)
            entries = code.lanes(block, shape.actions) if shape.actions > 1 else [block]
            for k, entry in enumerate(entries):
                code.store(code.argument, code.whole("+", first, k), entry)

        code.repeat(code.given("features"), copy)

    def finish(self) -> None:
        """End an episode."""
        self.clear_traces()
        for leaf in self.formulas.cells:
            if leaf.label.startswith("memory."):
                self.write(leaf, 0, FLOAT(0))

    def restart(self) -> None:
        """Begin a run, at the step sizes whose address is the argument."""
        code, shape = self.code, self.shape
        own, zeros = code.address(code.header, LISTED), code.spread(FLOAT(0), PACK)
        code.repeat(
            code.given("own packs"), lambda k, _: code.store(own, code.whole("*", k, PACK), zeros)
        )
        code.store("alpha", 0, code.load(code.argument, 0, shape.lanes))

        def start(feature: Value, _: None) -> None:
            block = code.load("initial", code.whole("*", feature, shape.block), shape.block)
            self.write(self.formulas.w, feature, block, shape.block)

        code.repeat(code.given("features"), start)
        self.clear_traces()

    # What a subclass decides

    def prepare(self) -> None:
        """Get ready for an update."""

    def commit(self) -> None:
        """Store the vectors' new values."""
        raise NotImplementedError

    def clear_traces(self) -> None:
        raise NotImplementedError

    def wide_sum(self, node: Node) -> Value:
        raise NotImplementedError

    def current(self, leaf: Node, feature: Value) -> Value:
        """A vector's block, up to date."""
        return self.read(leaf, feature, self.shape.block)

    # Reading and writing

    def lanes_of(self, node: Node) -> int:
        return self.shape.lanes if node in self.formulas.by_alpha else 1

    def read(self, leaf: Node, index: Value, span: int = 1, array: str = "") -> Value:
        """The `index`-th piece of `span` entries, with their lanes."""
        width = span * self.lanes_of(leaf)
        return self.code.load(array + leaf.label, self.code.whole("*", index, width), width)

    def write(self, leaf: Node, index: Value, value: Value, span: int = 1, array: str = "") -> None:
        code, width = self.code, span * self.lanes_of(leaf)
        pack = code.spread(code.number(value), width)
        code.store(array + leaf.label, code.whole("*", index, width), pack)

    def field(self, name: str, of: str = "record") -> Value:
        """One of the step's record, or of its visit "now" or "after"."""
        record: Any = quantities.STEP if of == "record" else quantities.VISIT
        start = (
            of if of == "record" else self.code.address("visits", self.field(of), record.itemsize)
        )
        kind = FLOAT if record[name].kind == "f" else WHOLE
        return self.code.load(start, record.names.index(name), kind=kind)

    def of_side(self, name: str, side: Node) -> Value:
        """The "row" or the "action" of x or x_next."""
        if name == "row" and side is self.formulas.x:
            return self.code.argument
        return self.field(name, quantities.SIDES[side.label])

    def place_of(self, cell: Node) -> Value:
        return self.field("lag") if cell in self.formulas.lagged else 0

    def number(self, node: Node) -> Value:
        code = self.code
        if self.shape.actions > 1 and self.formulas.is_value_next(node):
            return code.load("values", self.field("action", "after"))
        if node.op == "sum":
            (vector,) = node.args
            return (
                self.sparse_sum(vector)
                if self.formulas.is_sparse(vector)
                else self.wide_sum(vector)
            )
        if node.op == "cell":
            value = self.read(node, self.place_of(node))
            if node in self.formulas.lagged:  # in an episode's first n steps there is none yet
                value = code.apply(
                    "where", code.whole(">", self.field("t"), self.field("lag")), value, FLOAT(0)
                )
            return value
        if node.label == "alpha":
            return self.read(node, 0)
        if node.label == "size":
            return code.builder.sitofp(code.given("size"), FLOAT)
        of, name = quantities.SOURCES[node.label]
        value = self.field(name, of)
        return value if value.type == FLOAT else code.builder.sitofp(value, FLOAT)

    # The active features

    def over_row(self, row: Value, body: Callable[..., Value], carried: Value = None) -> Value:
        """`carried = body(k, feature, its value, carried)` for the active features of a state."""
        code, active = self.code, self.shape.active
        first = code.whole("*", row, active or code.given("stride"))

        def visit(k: Value, so_far: Value) -> Value:
            at = code.whole("+", first, k)
            value = FLOAT(1) if self.shape.ones else code.load("value", at)
            return body(k, code.load("index", at, kind=INDEX), value, so_far)

        return code.repeat(active or code.load("count", row, kind=INDEX), visit, carried)

    def over_active(self, side: Node, body: Callable[..., Value], carried: Value = None) -> Value:
        """`carried = body(feature, formulas there, carried)` for those of x or x_next."""
        code = self.code
        taken = code.positions("==", self.shape.block, self.of_side("action", side))

        def visit(k: Value, feature: Value, value: Value, so_far: Value) -> Value:
            def leaf(node: Node) -> Value:
                if node is not side:
                    return self.current(node, feature)
                return code.apply("where", taken, value, FLOAT(0)) if width_of(taken) > 1 else value

            place = feature, Formulas(code, leaf, self.numbers)
            if isinstance(k, int):  # an unrolled loop can use what an earlier one computed
                place = self.unrolled.setdefault((side, k), place)
            return body(*place, so_far)

        return self.over_row(self.of_side("row", side), visit, carried)

    def nothing(self, node: Node) -> Value:
        """The start of a sum. Adding to -0.0 changes nothing, so it costs nothing."""
        return self.code.spread(FLOAT(-0.0), self.lanes_of(node) * self.shape.block)

    def sparse_sum(self, node: Node) -> Value:
        code, (side,) = self.code, self.formulas.sides(node)
        total = self.over_active(
            side, lambda _, here, so_far: code.apply("add", so_far, here(node)), self.nothing(node)
        )
        if self.shape.block == 1:
            return total
        return code.pick(total, self.of_side("action", side))

    def value(self, row: Value) -> Value:
        code, w = self.code, self.formulas.w

        def add(k: Value, feature: Value, x: Value, total: Value) -> Value:
            return code.apply("add", total, code.apply("multiply", self.current(w, feature), x))

        return self.over_row(row, add, self.nothing(w))

    def store_all(self, index: Value, news: Mapping[Node, Value], span: int) -> None:
        for leaf, value in news.items():
            self.write(leaf, index, value, span)


class Dense(Vectors):
    """Visits every entry, as the textbook does."""

    def prepare(self) -> None:
        update = self.formulas
        self.used = update.sides(*update.wide_sums, *(update.results[v] for v in update.changed))
        self.scatter(keep=True)
        code, self.dense_rows = self.code, {}
        for side in self.used if self.shape.tabulated else ():
            first = code.whole("*", self.of_side("row", side), code.given("room"))
            self.dense_rows[side] = code.address("dense rows", first)

    def scatter(self, keep: bool) -> None:
        """Write the active features into arrays of zeros, or take them out again."""
        for side in [] if self.shape.tabulated else self.used:

            def put(feature: Value, here: Formulas, _: None, side: Node = side) -> None:
                self.write(side, feature, here(side if keep else ZERO), self.shape.block)

            self.over_active(side, put)

    def at(self, index: Value, span: int) -> Formulas:
        code = self.code

        def leaf(node: Node) -> Value:
            if node.op == "vector" or not self.shape.tabulated:
                return self.read(node, index, span)
            return code.load(self.dense_rows[node], code.whole("*", index, span), span)

        return Formulas(code, leaf, self.numbers)

    def over_blocks(self, body: Callable[[Value, Value], Value], carried: Value = None) -> Value:
        return self.code.repeat(self.code.given("features"), body, carried)

    def wide_sum(self, node: Node) -> Value:
        code, shape = self.code, self.shape

        def add(feature: Value, total: Value) -> Value:
            return code.apply("add", total, self.at(feature, shape.block)(node))

        total = self.over_blocks(add, self.nothing(node))
        if shape.actions == 1:
            return total
        return reduce(code.builder.fadd, code.lanes(total, shape.actions))

    def commit(self) -> None:
        code, update = self.code, self.formulas
        in_lanes = [leaf for leaf in update.changed if self.lanes_of(leaf) > 1]
        shared = update.shared if in_lanes else []

        # What all lanes share goes first, with several features to a register.
        def by_pack(pack: Value, _: None) -> None:
            here = self.at(pack, PACK)
            for k, node in enumerate(shared):
                code.store(
                    f"shared {k}",
                    code.whole("*", pack, PACK),
                    code.spread(code.number(here(node)), PACK),
                )
            self.store_all(
                pack,
                {v: here(update.results[v]) for v in update.changed if v not in in_lanes},
                PACK,
            )

        def by_feature(feature: Value, _: None) -> None:
            here = self.at(feature, 1)
            here.known |= {node: code.load(f"shared {k}", feature) for k, node in enumerate(shared)}
            self.store_all(feature, {v: here(update.results[v]) for v in in_lanes}, 1)

        code.repeat(self.shape.packs or code.given("packs"), by_pack)
        if in_lanes:
            code.repeat(code.given("features"), by_feature)
        self.scatter(keep=False)

    def clear_traces(self) -> None:
        zeros = dict.fromkeys(self.formulas.traces, FLOAT(0))
        self.code.repeat(
            self.code.given("packs"), lambda pack, _: self.store_all(pack, zeros, PACK)
        )
