"""A learner as the loop sees it, whether it is compiled or interpreted."""

from typing import NamedTuple

from emphlib._engine.coding import Rows
from emphlib._engine.compiler import Array, Memory, compiled
from emphlib._engine.hooks import call_routine

ROUTINES = ("update", "values", "measure", "weights", "finish", "restart")
MOST_SIGNALS = 16  # numbers that a replay keeps of what an update returns


class Objective(NamedTuple):
    """The mean squared value error (2.24), with states of equal features taken together."""

    rows: Array
    mu: Array
    target: Array  # the mean true value of each group
    floor: float  # the error within groups, which no weights can remove


class Problem(NamedTuple):
    """What a machine is built to work on. The weights of one feature lie side by side."""

    rows: Rows
    visits: Array  # of `quantities.VISIT`. The last stands for every terminal state
    features: int
    actions: int  # 1 in prediction
    initial: Array
    objective: Objective
    lags: int  # how many steps `lagged` must remember
    to_the_bit: bool  # whether even the rounding must be the textbook's


@compiled
class Machine(NamedTuple):
    """The addresses of the `ROUTINES`, and the arrays through which they talk to the loop."""

    update_at: int
    values_at: int
    measure_at: int
    weights_at: int
    finish_at: int
    restart_at: int
    header: int
    record: Memory  # a `quantities.STEP`
    q: Array  # by action
    signals: Array  # what the last update returned

    def update(self, row: int) -> bool:
        """Learn from the step in `record`, and say whether that could be done.

        `row` is that of the state that it starts from, which is needed first.
        In control, `q` must hold the values of the state that the step leads to.
        """
        return call_routine(self.update_at, self.header, row) == 0

    def evaluate(self, row: int) -> None:
        """Put the values of a state's actions in `q`."""
        call_routine(self.values_at, self.header, row)

    def measure(self, by_lane: Array) -> None:
        call_routine(self.measure_at, self.header, by_lane.ctypes.data)

    def copy_weights(self, by_weight_and_lane: Array) -> None:
        call_routine(self.weights_at, self.header, by_weight_and_lane.ctypes.data)

    def end_episode(self) -> None:
        call_routine(self.finish_at, self.header, 0)
        self.record.episode += 1
        self.record.lag = 0

    def restart(self, alpha_by_lane: Array) -> None:
        call_routine(self.restart_at, self.header, alpha_by_lane.ctypes.data)
        self.record.step, self.record.episode, self.record.lag = 0, 0, 0
