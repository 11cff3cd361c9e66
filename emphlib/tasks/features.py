"""Features: tile coding, an array by state, or a function of the state."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from emphlib import checks
from emphlib._engine import coding
from emphlib._engine.compiler import Array
from emphlib._engine.functions import VectorFunction, call, parameters
from emphlib._engine.hints import counted
from emphlib._engine.hooks import Hooks
from emphlib.environments import Environment
from emphlib.environments.gymnasium import environment
from emphlib.tasks.by_state import state_argument

MOST_TILINGS = 256
MOST_TRACED = 256  # entries of a function's features: each is a formula of its own


@dataclass(frozen=True)
class Tiles:
    """Tile coding over the environment's bounds, without hashing (Ni, 2020, §2.7).

    A tile is ``range / (tiles - 1)`` wide, so that shifted tilings still cover the range; in a
    single tiling, ``range / tiles``. Tiling k of K is shifted by k/K of a tile, times 1, 3, 5… by
    dimension, modulo one tile. A multiplier that shares a factor with K gives way to one that does
    not, so no two tilings coincide in any dimension. Every state activates exactly K tiles; one
    outside the bounds counts as on them.

    Args:
        tilings: How many tilings, at most 256.
        tiles: Tiles across each dimension: one number for all, or one for each.
    """

    tilings: int
    tiles: int | tuple[int, ...]

    def __post_init__(self) -> None:
        counts = checks.numeric("tiles", self.tiles)
        if counts.ndim > 1 or not counts.size:
            raise ValueError("tiles must be one number, or a list of one for each dimension")
        tiles = tuple(checks.whole("tiles", count) for count in counts.flat)
        object.__setattr__(self, "tiles", tiles if counts.ndim else tiles[0])
        object.__setattr__(self, "tilings", checks.whole("tilings", self.tilings, 1, MOST_TILINGS))

    def active(self, env: Any, states: ArrayLike) -> Array:
        """The features that are 1 in each of ``states``: an array of shape (states, tilings)."""
        env = environment(env)
        return TileCoder(self, env).active(env.check_states("states", states))


Features = Tiles | ArrayLike | Callable[[Any], ArrayLike]


def _multipliers(K: int, dimensions: int) -> list[int]:
    """1, 3, 5… modulo K, with the least used number prime to K for each that is not prime to it."""
    chosen = [(2 * j + 1) % K for j in range(dimensions)]
    prime = [m for m in range(K) if math.gcd(m, K) == 1]
    for j, m in enumerate(chosen):
        chosen[j] = m if m in prime else min(prime, key=chosen.count)
    return chosen


class RingCoder:
    """Computes the features of states as they come, into a ring of rows."""

    kept: Any = sparse.csr_array((0, 1))

    def keep(self, states: Array, X: Any) -> Array:
        """Give lasting rows to some states, whose features are `X`, and say which rows."""
        self.kept = X
        return np.arange(len(states))

    def _rows(self, ring: int, width: int, tiles: bool = False) -> tuple[coding.Rows, int]:
        """The rows, and where among them the ring begins."""
        first = self.kept.shape[0]
        checks.fits("the features of the sample", 2 * first * width, "use a smaller sample")
        rows = coding.Rows.empty(first + ring, width, uniform=tiles, binary=tiles)
        _fill(rows, self.kept)
        return rows, first


def _fill(rows: coding.Rows, X: Any) -> None:
    """Copy a sparse matrix into the first rows."""
    sizes = np.diff(X.indptr)
    row = np.repeat(np.arange(len(sizes)), sizes)
    places = row, np.arange(len(row)) - X.indptr[row]
    rows.count_of[: len(sizes)] = sizes
    rows.index_of[places], rows.value_of[places] = X.indices, X.data
    rows.largest[0] = np.bincount(row, np.abs(X.data)).max(initial=0)


class TileCoder(RingCoder):
    """Tiles laid over one environment."""

    def __init__(self, tiles: Tiles, env: Environment) -> None:
        low, high = env.bounds
        if len(endless := np.flatnonzero(~np.isfinite(high - low))):
            order = f" of [{env.layout}]" if env.layout else ""
            raise ValueError(
                f"Tiles need finite bounds, and coordinate {endless[0]}{order} is unbounded: "
                "give them with from_gymnasium(env, bounds=(low, high))"
            )
        counts = checks.shaped("tiles", np.array(tiles.tiles), (), low.shape) * np.ones_like(
            low, int
        )
        K = tiles.tilings
        size = K * math.prod(map(float, counts))
        advice = f"use fewer tiles, or a function in their place: there are {len(low)} dimensions"
        advice = advice if len(low) > 2 else "use fewer tiles"
        checks.fits(f"{size:.3g} tiles", size * max(4 * env.n_actions, K), advice)
        # The last tile is for the gap that a shift opens. With no shift, it takes its share.
        self.size, top = int(size), K * (counts - 1)
        span = np.maximum(high - low, 1 / checks.HUGE)  # a dimension may have no width
        self.grid = np.column_stack([low, (top if K > 1 else counts) / span, top])
        k, q = np.arange(K), np.arange(top.max() + 1)[:, None]
        shifts = enumerate(_multipliers(K, len(low)))
        self.shares = np.stack([(q + k * m % K) // K * counts[j + 1 :].prod() for j, m in shifts])
        self.shares[0] += k * counts.prod()

    def active(self, states: Array) -> Array:
        cells = np.vectorize(coding.cell, otypes=[int])(states, *self.grid.T)
        return np.asarray(self.shares[np.arange(len(self.grid)), cells].sum(axis=1))

    def matrix(self, states: Array) -> Any:
        active = self.active(states)
        starts = np.arange(0, active.size + 1, active.shape[1])
        return sparse.csr_array(
            (np.ones(active.size), active.ravel(), starts), (len(states), self.size)
        )

    def kernel(self, ring: int, hooks: Hooks, binary: bool) -> coding.Tiling:
        K = self.shares.shape[-1]
        rows, first = self._rows(ring, K, tiles=True)
        rows.count_of[:-1], rows.value_of[:-1], rows.largest[0] = K, 1, K
        grid = tuple((low, scale, int(top)) for low, scale, top in self.grid.tolist())
        shares = self.shares.astype(np.uint32).reshape(len(grid), -1)
        return coding.Tiling(rows, first, ring, grid, shares, counted(K), (0,) * len(grid))


class FunctionCoder(RingCoder):
    """A user's function from a state to its feature vector."""

    def __init__(self, function: Callable[[Any], ArrayLike], env: Environment) -> None:
        if isinstance(function, type) or len(parameters("features", function)) > 1:
            raise TypeError(
                "features must be such as Tiles(8, 8), or a function of the state alone"
            )
        self.function, self.env, self.size = function, env, 0

    def vector(self, state: Array) -> Array:
        x = checks.floats("features", call("features", self.function, self.env.for_users(state)))
        self.size = self.size or max(x.size, 1)
        return checks.shaped("features", np.atleast_1d(x), (self.size,))

    def matrix(self, states: Array) -> Any:
        rows = [(np.flatnonzero(x), x[x != 0]) for x in map(self.vector, states)]
        index, value = (np.concatenate([[], *(row[k] for row in rows)]) for k in (0, 1))
        starts = np.cumsum([0, *(len(active) for active, _ in rows)])
        return sparse.csr_array((value, index.astype(int), starts), (len(rows), self.size))

    @cached_property
    def compiled(self) -> VectorFunction:
        return VectorFunction("features", self.function, state_argument(self.env), self.size)

    def kernel(self, ring: int, hooks: Hooks, binary: bool) -> coding.Computed | coding.Traced:
        checks.fits("the features of the last n steps", 2 * ring * self.size, "use a smaller n")
        rows, first = self._rows(ring, self.size)
        if self.size <= MOST_TRACED and not binary and self.compiled.traced:
            return coding.Traced(rows, first, ring, self.compiled.hook(hooks))

        def fill(arguments: Array) -> float:
            row, x = int(arguments[0]), self.vector(arguments[1:])
            active = np.flatnonzero(x)
            _check_binary(x[active], binary)
            rows.count_of[row] = size = len(active)
            rows.index_of[row, :size], rows.value_of[row, :size] = active, x[active]
            rows.largest[0] = max(rows.largest[0], np.abs(x).sum())
            return 0.0

        return coding.Computed(rows, first, ring, hooks.python(fill, 1 + self.env.bounds.shape[1]))


class TableCoder:
    """The features of every state of a finite environment."""

    def __init__(self, features: Features, env: Environment) -> None:
        checks.fits("env's states", 8 * (env.n_states or 0), "observe them as a Box or a Tuple")
        every = np.arange(env.n_states or 0)
        inner = env.inner
        if isinstance(features, Tiles):
            checks.fits("features", 4 * len(inner) * features.tilings, "use fewer tilings")
            rows = TileCoder(features, env).matrix(inner[:, None])
        elif callable(features):
            rows = FunctionCoder(features, env).matrix(inner[:, None])
        else:
            array = checks.table("features", features)
            if array.ndim != 2 or array.shape[0] != len(every) or 0 in array.shape:
                raise ValueError(
                    f"features must have shape ({len(every)}, d), one row for each state "
                    f"(terminal ones too), not {array.shape}"
                )
            rows = sparse.csr_array(array)[inner]
            rows.eliminate_zeros()
            checks.floats("features", rows.data)
        sizes = np.zeros(len(every), int)
        sizes[inner], self.size = np.diff(rows.indptr), rows.shape[1]
        checks.fits(f"{self.size:,} features", 4 * env.n_actions * self.size, "use fewer")
        starts = np.append(0, sizes.cumsum())
        self.X = sparse.csr_array((rows.data, rows.indices, starts), (len(every), self.size))

        checks.fits("features", 2 * len(every) * sizes.max(), "use fewer that are not zero")
        width = max(sizes.max(), 1)
        uniform = bool((sizes[inner] == width).all())
        binary = bool((rows.data == 1).all())
        self.rows = coding.Rows.empty(len(every), width, uniform, fixed=True, binary=binary)
        _fill(self.rows, self.X)

    def keep(self, states: Array, X: Any) -> Array:
        return np.array(states[:, 0], np.int64)

    def matrix(self, states: Array) -> Any:
        return self.X[states[:, 0]]

    def kernel(self, ring: int, hooks: Hooks, binary: bool) -> coding.Numbered:
        _check_binary(self.X.data, binary)
        return coding.Numbered(self.rows)


Coder = TileCoder | FunctionCoder | TableCoder


def coder(features: Features, env: Environment) -> Coder:
    """Lay `features` over `env`, calling a function for every state if there are finitely many."""
    if env.n_states:
        return TableCoder(features, env)
    if isinstance(features, Tiles):
        return TileCoder(features, env)
    if not callable(features):
        raise TypeError("features must be Tiles or a function where env's states are vectors")
    function = FunctionCoder(features, env)
    function.vector(next(env.some_states()))  # tells its size
    return function


def _check_binary(values: Array, required: bool) -> None:
    if required and (values != 1).any():
        raise ValueError(
            f"trace='replacing' needs binary features, and these hold {values[values != 1][0]:g}"
        )
