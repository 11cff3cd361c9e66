"""A traced update, compiled and given its memory: a `Machine` for the loop to drive."""

import functools
from typing import Any

import numpy as np

from emphlib import checks
from emphlib._engine import quantities
from emphlib._engine.coding import Rows
from emphlib._engine.compiler import Array
from emphlib._engine.hooks import Hook, Hooks
from emphlib._engine.machine import MOST_SIGNALS, ROUTINES, Machine, Problem
from emphlib._engine.native.code import LISTED, PACK, Code, Library, aligned_zeros, padded
from emphlib._engine.native.sparse import Lazy, Listed
from emphlib._engine.native.update import Update
from emphlib._engine.native.vectors import Dense, Shape

FEW = 48  # with this few weights, visiting them all is the fastest way
UNROLLED = 16  # active features, at most
MOST_ROUNDED = 2**16  # features, up to which similar numbers of them share their code
MOST_TABULATED = 2**20  # numbers in the dense rows


def _way(update: Update, problem: Problem) -> Any:
    """It must not depend on the lanes, or a run's last bits would depend on its neighbours."""
    few = problem.features * problem.actions <= FEW
    if update.is_linear and not update.traces:
        return Lazy
    if few and (update.is_cheap or not update.is_linear):
        return Dense
    if update.is_linear and not problem.to_the_bit:
        return Lazy
    return Listed if update.is_local else Dense


@functools.lru_cache(512)
def _compiled(update: Update, shape: Shape, way: Any) -> Library:
    def write(routine: str, code: Code) -> Any:
        return getattr(way(code, update, shape), routine)()

    room = shape.capacity
    own = {"record": quantities.STEP.itemsize // 8, "values": shape.block * shape.lanes}
    own |= {"alpha": shape.lanes, "tallies": 2, "slots": room, "list": room + 1}
    own |= dict.fromkeys(quantities.SIDES, room * shape.block)
    own |= {f"shared {k}": room for k in range(len(update.shared))}
    for leaf in [*update.vectors, *update.cells]:
        if leaf not in update.lagged:
            width = shape.lanes if leaf in update.by_alpha else 1
            own[leaf.label] = width * (room * shape.block if leaf.is_vector else 1)
            own[f"ghost {leaf.label}"] = width * shape.ghosts
    library = Library({name: functools.partial(write, name) for name in ROUTINES}, own)
    library.place("record")  # the loop writes there, even if this update reads nothing
    return library


def _shape(update: Update, problem: Problem, lanes: int, way: Any) -> Shape:
    rows, features, actions = problem.rows, problem.features, problem.actions
    stride, room = rows.index_of.shape[1], padded(features + 1)
    uniform = stride <= UNROLLED and rows.uniform
    small = len(rows.count_of) * room <= MOST_TABULATED
    capacity = room if room > MOST_ROUNDED else max(1 << (room - 1).bit_length(), 64)
    shape = Shape(
        lanes,
        actions,
        active=stride if uniform else 0,
        ones=bool(uniform and rows.binary and update.is_linear),
        tabulated=way is Dense and actions == 1 and rows.fixed and small,
        packs=0,
        capacity=capacity,
        # Settling costs time by the listed block, and each step by the ghost.
        ghosts=128 if features > 8192 else 64 if actions > 1 or features > 2048 else 32,
    )
    packs = padded(features * shape.block) // PACK
    return shape._replace(packs=packs) if way is Dense and lanes == 1 and packs <= 8 else shape


@functools.lru_cache(512)
def _analysed(update: Update) -> Update:
    """The first update with these formulas, which has worked out what they imply."""
    return update


def build(
    update: Update, problem: Problem, lanes: int, called: dict[str, Hook], hooks: Hooks
) -> Machine:
    """`called` has the hooks of the functions that `update` calls."""
    constants, update = np.array(update.tape.constants), _analysed(update)
    way, rows, features = _way(update, problem), problem.rows, problem.features
    shape, room = _shape(update, problem, lanes, way), padded(features + 1)
    library = _compiled(update, shape, way)
    checks.fits("this learner's vectors", library.length, "use fewer features")
    if shape.ones:  # a terminal state's features lead to a spare weight, which stays at 0
        rows = rows._replace(index_of=rows.index_of.copy()) if rows.fixed else rows
        rows.index_of[-1] = features

    initial = np.zeros((features, shape.block))
    initial[:, : problem.actions] = problem.initial.reshape(features, -1)
    signals, objective = np.zeros(MOST_SIGNALS), problem.objective
    things: dict[str, Any] = {
        # These are never read before they are written, so a new run need not zero them.
        **{leaf.label: np.zeros(lanes * problem.lags) for leaf in update.lagged},
        "own packs": (library.length - LISTED) // PACK,
        "visits": problem.visits,
        "signals": signals,
        "constants": constants,
        "initial": initial,
        "features": features,
        "size": features * problem.actions,
        "room": room,
        "packs": padded(features * shape.block) // PACK,
        "stride": rows.index_of.shape[1],
        "count": rows.count_of,
        "index": rows.index_of,
        "value": rows.value_of,
        "dense rows": _dense(rows, room) if shape.tabulated else 0,
        "groups": objective.rows,
        "group count": len(objective.rows),
        "mu": objective.mu,
        "target": objective.target,
        "floor": np.array([objective.floor]),
    }
    for name, hook in called.items():
        things |= {f"{name} {field}": value for field, value in hook._asdict().items()}
    header = library.header(things)
    addresses = (library.addresses[name] for name in ROUTINES)
    hooks.kept += [library, things, header]
    step = header[library.places["record"] :][: quantities.STEP.itemsize // 8].view(
        quantities.STEP
    )[0]
    values = header[library.places["values"] :][: shape.block * lanes]
    return Machine._make([*addresses, header.ctypes.data, step, values, signals])


def _dense(rows: Rows, room: int) -> Array:
    dense = aligned_zeros(len(rows.count_of) * room).reshape(-1, room)
    np.add.at(dense, (np.arange(len(dense))[:, None], rows.index_of), rows.value_of)
    return dense
