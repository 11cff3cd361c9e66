"""Features, as rows that list the non-zero entries of x(S). `encode` finds a state's row."""

from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np

from emphlib._engine.compiler import Array, compiled
from emphlib._engine.hints import as_index, rarely, with_entry
from emphlib._engine.hooks import Hook


class Rows(NamedTuple):
    """The last row is empty, and stands for every terminal state."""

    count_of: Array
    index_of: Array
    value_of: Array
    largest: Array  # of length 1: the largest Σ|x| that a row has had
    uniform: bool  # whether the row of every state that is not terminal is full
    fixed: bool  # whether the rows stay as they are
    binary: bool  # whether every value in them is 1

    @classmethod
    def empty(
        cls,
        count: int,
        width: int,
        uniform: bool = False,
        fixed: bool = False,
        binary: bool = False,
    ) -> "Rows":
        shape = (count + 1, width)
        arrays = np.zeros(count + 1, np.uint32), np.zeros(shape, np.uint32), np.zeros(shape)
        return cls(*arrays, np.zeros(1), uniform, fixed, binary)


@compiled
class Numbered(NamedTuple):
    """Each state has a row of its own."""

    rows: Rows

    def encode(self, S: Any, t: int) -> Any:
        return np.int64(S[0])


@compiled
class Computed(NamedTuple):
    """A user's function fills a ring of rows, whose length is a power of two."""

    rows: Rows
    first: int  # where the ring begins: the error is measured on the rows before it
    ring: int
    hook: Hook

    def encode(self, S: Any, t: int) -> int:
        row = self.first + (t & (self.ring - 1))
        self.hook.give(0, (float(row),))
        self.hook.give(1, S)
        self.hook.call()
        return row


@compiled
class Traced(NamedTuple):
    """A compiled function leaves x(S) among its arguments, and that goes into a ring of rows."""

    rows: Rows
    first: int
    ring: int
    hook: Hook

    def encode(self, S: Any, t: int) -> int:
        row, rows = self.first + (t & (self.ring - 1)), self.rows
        self.hook.give(0, S)
        self.hook.call()
        at, count, total = np.uint64(row), np.uint64(0), 0.0
        for k in range(len(self.hook.arguments) - len(S)):
            x = self.hook.arguments[np.uint64(len(S) + k)]
            rows.index_of[at, count], rows.value_of[at, count] = k, x
            count, total = count + np.uint64(x != 0), total + abs(x)
        rows.count_of[at], rows.largest[0] = count, max(rows.largest[0], total)
        return row


@compiled
def cell(x: float, low: float, scale: float, top: int) -> int:
    """Which of the fine cells 0 to `top`, each 1/K of a tile wide, holds x."""
    number = as_index((x - low) * scale)
    if rarely(number > np.uint64(top)):
        return top if x > low else 0
    return int(np.int64(number))


@compiled
class Tiling(NamedTuple):
    """Tile coding of a continuous state, into a ring of rows."""

    rows: Rows
    first: int
    ring: int
    grid: tuple[tuple[float, float, int], ...]  # by dimension: the arguments of `cell`
    shares: Array  # by dimension, then cell and tiling: what it adds to the tile's index
    tilings: Sized
    cells: tuple[int, ...]  # room for one in each dimension

    def encode(self, S: Any, t: int) -> int:
        row = self.first + (t & (self.ring - 1))
        K, cells = len(self.tilings), self.cells
        for j in range(len(self.grid)):
            cells = with_entry(cells, j, cell(S[j], *self.grid[j]))
        for k in range(K):
            index = 0
            for j in range(len(self.grid)):
                index += self.shares[j, np.uint64(cells[j] * K + k)]
            self.rows.index_of[np.uint64(row), k] = index
        return row
