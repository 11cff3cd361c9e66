"""Two ways to update vectors at less than the cost of every entry. Neither drops a trace.

Both keep a list of the blocks whose trace is not zero. A block's *slot* is 0 if it is not listed.
"""

from collections.abc import Callable, Iterable
from functools import cached_property, reduce

from emphlib._engine.native.code import FLOAT, PACK, TEST, WHOLE, Code, Value
from emphlib._engine.native.formulas import Formulas
from emphlib._engine.native.vectors import Dense, Vectors
from emphlib._engine.tracing.tape import Node

LISTED, LATEST = range(2)  # in the array "tallies": how many blocks are listed; the latest slot


def _enlist(code: Code, feature: Value, old: Value, slot: Value, count: Value) -> Value:
    """Move a block from its `old` slot, and list it if it had none. Gives the list's length."""
    code.store("list", count, feature)
    code.store("slots", feature, slot)
    return code.whole("+", count, code.builder.zext(code.whole("==", old, 0), WHOLE))


def _slot(code: Code, feature: Value) -> Value:
    return code.load("slots", feature, kind=WHOLE)


def _sift(code: Code, visit: Callable[[Value], Iterable[Value]]) -> None:
    """Visit each listed block, and strike it off if the traces that this gives are all zero."""

    def keep(k: Value, count: Value) -> Value:
        feature = code.load("list", k, kind=WHOLE)
        traces = list(map(code.any, visit(feature)))
        slot = code.builder.zext(reduce(code.builder.or_, traces, TEST(0)), WHOLE)
        if traces:
            code.store("list", count, feature)
        code.store("slots", feature, slot)
        return code.whole("+", count, slot)

    listed = code.load("tallies", LISTED, kind=WHOLE)
    code.store("tallies", LISTED, code.repeat(listed, keep, WHOLE(0)))


class Listed(Dense):
    """Does what `Dense` does, to the last bit, but only to blocks that are active or listed."""

    def prepare(self) -> None:
        super().prepare()
        code = self.code
        count = code.load("tallies", LISTED, kind=WHOLE)
        for side in self.used:
            count = self.over_active(
                side,
                lambda feature, _, n: _enlist(code, feature, _slot(code, feature), 1, n),
                count,
            )
        code.store("tallies", LISTED, count)

    def over_blocks(self, body: Callable[[Value, Value], Value], carried: Value = None) -> Value:
        code = self.code
        listed = code.load("tallies", LISTED, kind=WHOLE)
        return code.repeat(listed, lambda k, c: body(code.load("list", k, kind=WHOLE), c), carried)

    def commit(self) -> None:
        def visit(feature: Value) -> list[Value]:
            here = self.at(feature, self.shape.block)
            news = {leaf: here(self.formulas.results[leaf]) for leaf in self.formulas.changed}
            self.store_all(feature, news, self.shape.block)
            return [news[trace] for trace in self.formulas.traces if trace in news]

        _sift(self.code, visit)
        self.scatter(keep=False)

    def clear_traces(self) -> None:
        def visit(feature: Value) -> list[Value]:
            self.store_all(feature, dict.fromkeys(self.formulas.traces, FLOAT(0)), self.shape.block)
            return []

        _sift(self.code, visit)


class Lazy(Vectors):
    """Updates only the active features, and lets *ghosts* stand in for the rest.

    A ghost is an entry whose feature is never active, and which starts with w = 0 and z = 1. One
    starts at each step. A block keeps the w and z that it had when it was last active, and its slot
    names the ghost that started then. By linearity it now has w + z × the ghost's w, and z × the
    ghost's z. Nothing is ever subtracted out, so zeros stay zeros and faint traces stay right.
    When the ghosts run out, each listed block is *settled*: brought up to date, and given slot 1.
    """

    @cached_property
    def read_already(self) -> dict[Value, tuple[Value, Value]]:
        return {}

    @cached_property
    def moving(self) -> list[Node]:
        """The vectors that change where no feature is active."""
        update = self.formulas
        return [
            leaf
            for leaf in update.vectors
            if leaf in update.traces or update.elsewhere(update.results[leaf]) is not leaf
        ]

    def stored(self, feature: Value) -> tuple[Value, Value]:
        """A block's slot, and its trace as it was then. Each is read once."""
        if feature not in self.read_already:
            trace = super().current(self.formulas.traces[0], feature)
            self.read_already[feature] = _slot(self.code, feature), trace
        return self.read_already[feature]

    def current(self, leaf: Node, feature: Value) -> Value:
        if leaf not in self.moving:
            return super().current(leaf, feature)
        code, (slot, trace) = self.code, self.stored(feature)
        since = code.apply("multiply", trace, self.read(leaf, slot, array="ghost "))
        if leaf in self.formulas.traces:
            return since
        return code.apply("add", super().current(leaf, feature), since)

    def commit(self) -> None:
        code, update = self.code, self.formulas
        stored = [leaf for leaf in update.vectors if leaf in (*update.changed, *self.moving)]
        latest = code.load("tallies", LATEST, kind=WHOLE)
        slot = code.whole("+", latest, 1)

        def renew(feature: Value, here: Formulas, count: Value) -> Value:
            self.store_all(feature, {v: here(update.results[v]) for v in stored}, self.shape.block)
            return (
                _enlist(code, feature, self.stored(feature)[0], slot, count)
                if self.moving
                else count
            )

        def work_out(feature: Value, here: Formulas, _: None) -> None:
            for leaf in stored:
                here(update.results[leaf])

        # The next action waits longest for the ghosts. They can go first where the new blocks,
        # which are made from the old ghosts, are few enough to be held meanwhile.
        ghosts_first = self.moving and self.shape.active
        if ghosts_first:
            self.over_active(update.x, work_out)
            self.move_ghosts(latest)
        count = self.over_active(update.x, renew, code.load("tallies", LISTED, kind=WHOLE))
        if self.moving:
            if not ghosts_first:
                self.move_ghosts(latest)
            code.store("tallies", LISTED, count)
            code.store("tallies", LATEST, slot)
            with code.rarely(code.whole("==", code.whole("+", slot, 1), self.shape.ghosts)):
                self.settle(clear=False)

    def move_ghosts(self, latest: Value) -> None:
        """Update the ghosts up to the `latest`. With one lane, a register holds several."""
        code, update = self.code, self.formulas
        span = PACK if self.shape.lanes == 1 else 1

        def move(index: Value, _: None, started: Value = None) -> None:
            here = Formulas(code, lambda v: self.read(v, index, span, "ghost "), self.numbers)
            news = {v: here(update.elsewhere(update.results[v])) for v in self.moving}
            for leaf, new in news.items():
                if started:
                    new = code.apply("where", started, new, FLOAT(leaf in update.traces))
                self.write(leaf, index, new, span, "ghost ")

        last = code.builder.udiv(latest, WHOLE(span))
        move(last, None, code.positions("<=", span, code.builder.urem(latest, WHOLE(span))))
        code.repeat(last, move)

    def settle(self, clear: bool) -> None:
        code, (trace,) = self.code, self.formulas.traces

        def visit(feature: Value) -> list[Value]:
            news = {leaf: self.current(leaf, feature) for leaf in self.moving}
            self.store_all(feature, news | ({trace: FLOAT(0)} if clear else {}), self.shape.block)
            return [] if clear else [news[trace]]

        def start(index: Value, _: None) -> None:
            for leaf in self.moving:
                self.write(leaf, index, FLOAT(leaf is trace), span, "ghost ")

        _sift(code, visit)
        span = PACK if self.shape.lanes == 1 else 1
        code.repeat(WHOLE(self.shape.ghosts // span), start)
        code.store("tallies", LATEST, 1)

    def clear_traces(self) -> None:
        if self.moving:
            self.settle(clear=True)
