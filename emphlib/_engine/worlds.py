"""Where experience comes from.

`reset` and `step` give the new state, the reward, whether that state is terminal, and whether the
episode was cut short. A state is a sequence of coordinates: for a finite world, just its number.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import uint32, uint64

from emphlib._engine.compiler import Array, Memory, compiled
from emphlib._engine.hints import afresh, rarely
from emphlib._engine.hooks import Hook

Step = tuple[Any, float, bool, bool]
CAR_LOW, CAR_HIGH = (-1.2, -0.07), (0.5, 0.07)  # position and velocity
TAYLOR = tuple((-9) ** k / math.factorial(2 * k) for k in range(15))
RESET = -1.0  # the action that asks an external world for a new episode
RUNNING, TERMINATED, TRUNCATED = range(3)


@compiled
class Random(NamedTuple):
    """SplitMix64: a few instructions in line, where a NumPy generator is a call."""

    counter: Array

    def uniform(self) -> float:
        return float(self.bits()) * 2.0**-53

    def bits(self) -> Any:
        """A whole number of 53 bits."""
        self.counter[0] += uint64(0x9E3779B97F4A7C15)
        z = self.counter[0]
        z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
        return (z ^ (z >> uint64(31))) >> uint64(11)


@compiled
class Lottery(NamedTuple):
    """Many discrete distributions. Number r has the outcomes first[r] to first[r + 1] - 1."""

    first: Array
    outcome: Array
    cumulative: Array
    guide: Array  # `fineness` times as long: by u, the likely position × 2³² + its outcome
    fineness: int

    def draw(self, r: int, random: Random) -> tuple[Any, Any]:
        """The position of one outcome of distribution r, and that outcome."""
        first = uint64(self.first[uint64(r)])  # unsigned indices need no wrapping
        count = self.first[uint64(r) + uint64(1)] - first
        if rarely(count == 1):
            return first, self.outcome[first]
        bits = random.bits()
        u = float(bits) * 2.0**-53
        scaled = (bits * uint64(self.fineness)) >> uint64(21)  # u × fineness × 2³², without waiting
        share = (scaled * count) >> uint64(32)
        guess = self.guide[first * uint64(self.fineness) + share]
        k, outcome = guess >> uint64(32), uint32(guess)
        while rarely(u >= self.cumulative[k]):
            k += uint64(1)
            outcome = self.outcome[k]
        return k, outcome


@compiled
class Finite(NamedTuple):
    """A Markov decision process, given by its tables."""

    start: Lottery
    moves: Lottery  # one distribution for each state and action
    reward: Array  # one for each outcome of `moves`
    terminal: Array
    actions: int

    def reset(self, episode: int, random: Random) -> Step:
        return (self.start.draw(0, random)[1],), 0.0, False, False

    def step(self, S: Any, A: int, random: Random) -> Step:
        k, after = self.moves.draw(S[0] * self.actions + A, random)
        return (after,), self.reward[k], self.terminal[after], False


@compiled
def cos3(x: float) -> float:
    """cos(3x) on the car's track, to rounding: its Taylor series, which is faster than a call."""
    c, y = afresh(TAYLOR), x * x
    y2, y4 = y * y, (y * y) * (y * y)
    first = c[0] + c[1] * y + y2 * (c[2] + c[3] * y)
    second = c[4] + c[5] * y + y2 * (c[6] + c[7] * y)
    third = c[8] + c[9] * y + y2 * (c[10] + c[11] * y)
    return first + y4 * second + y4 * y4 * (third + y4 * (c[12] + c[13] * y + y2 * c[14]))


@compiled
class Car(NamedTuple):
    """Mountain car (Ni, 2020, §5.3). The actions are backward, coast and forward."""

    goal: float = CAR_HIGH[0]
    push: Array = np.array([-0.001, 0.0, 0.001])  # by action

    def reset(self, episode: int, random: Random) -> Step:
        return (-0.6 + 0.2 * random.uniform(), 0.0), 0.0, False, False

    def step(self, S: Any, A: int, random: Any) -> Step:
        position, velocity = S
        velocity += self.push[np.uint64(A)] - 0.0025 * cos3(position)
        if rarely(abs(velocity) > CAR_HIGH[1]):
            velocity = math.copysign(CAR_HIGH[1], velocity)
        position += velocity
        if rarely(position <= CAR_LOW[0]):
            position, velocity = CAR_LOW[0], 0.0
        if rarely(position >= self.goal):
            return (self.goal, velocity), -1.0, True, False
        return (position, velocity), -1.0, False, False


@compiled
class External(NamedTuple):
    """A world in Python, which writes its answers into these arrays."""

    hook: Hook
    state: Array
    reward: Array

    def reset(self, episode: int, random: Random) -> Step:
        self.hook.give(0, (RESET, random.uniform()))
        self.hook.call()
        return self.state, 0.0, False, False

    def step(self, S: Any, A: int, random: Random) -> Step:
        self.hook.give(0, (float(A),))
        status = self.hook.call()
        return self.state, self.reward[0], status == TERMINATED, status == TRUNCATED


@compiled
class Recorded(NamedTuple):
    """Stored episodes, end to end. Each array has one entry for each state."""

    states: Array
    rewards: Array  # on the way into the state
    status: Array
    cursor: Memory

    def reset(self, episode: int, random: Random) -> Step:
        k = self.cursor.at
        self.cursor.at += 1
        status = self.status[k]
        return self.states[k], self.rewards[k], status == TERMINATED, status == TRUNCATED

    def step(self, S: Any, A: int, random: Random) -> Step:
        return self.reset(0, random)


@compiled
class Shuffled(NamedTuple):
    """Some stored episodes, again and again, in a new order for each pass."""

    recorded: Recorded
    first: Array  # where each begins
    order: Array  # the same, with those already played in this pass at the front

    def reset(self, episode: int, random: Random) -> Step:
        order, k = self.order, episode % len(self.order)
        if episode == 0:  # so that a run does not depend on the one before
            for j in range(len(order)):
                order[j] = self.first[j]
        drawn = k + int(random.uniform() * (len(order) - k))
        order[k], order[drawn] = order[drawn], order[k]
        self.recorded.cursor.at = order[k]
        return self.recorded.reset(episode, random)

    def step(self, S: Any, A: int, random: Random) -> Step:
        return self.recorded.step(S, A, random)
