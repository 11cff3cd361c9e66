"""What happens on arriving in a state: an action is chosen, and the visit is described."""

import math
from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np

from emphlib._engine.compiler import Array, Memory, compiled
from emphlib._engine.hints import rarely
from emphlib._engine.hooks import Hook
from emphlib._engine.machine import Machine
from emphlib._engine.quantities import VISIT
from emphlib._engine.worlds import Lottery, Random

Arrival = tuple[int, float, Any]  # the action to take; in control, its value; and the visit's index


def new_visits(count: int) -> Array:
    """Room for so many visits, and after them the one that stands for every terminal state."""
    return np.zeros(count + 1, VISIT)


@compiled
class Predictor(NamedTuple):
    """Learns the values of numbered states while something else, the `behavior`, acts."""

    behavior: Any
    actions: int
    chooses: Sized  # `known`: whether there is more than one
    visits: Array  # ready-made, by state and action

    def arrive(
        self, S: Any, row: int, t: int, taken: int, machine: Machine, random: Random
    ) -> Arrival:
        A = self.behavior.choose(S[0], 0, 0.0, random) if self.chooses else 0
        return A, 0.0, np.int64(S[0] * self.actions + A)


@compiled
def ask(hook: Hook, S: Any) -> float:
    hook.give(0, S)
    return hook.call()


@compiled
class Chances(NamedTuple):
    """The actions' probabilities, which a hook may compute from the state."""

    hook: Hook
    of: Array  # the end of the hook's arguments, if there is a hook

    def move_to(self, S: Any) -> None:
        if self.hook.present():
            ask(self.hook, S)

    def pick(self, random: Random) -> int:
        """An action. One that is certain takes no random number."""
        A, likeliest = 0, 0.0
        for a in range(len(self.of)):
            A, likeliest = a if self.of[a] > likeliest else A, max(likeliest, self.of[a])
        if likeliest == 1:
            return A
        u, below, drawn = random.uniform(), 0.0, 0
        for a in range(len(self.of)):
            below += self.of[a]
            drawn += u >= below
        return A if rarely(drawn == len(self.of)) else drawn  # rounding can leave a gap below 1


@compiled
class VectorPredictor(NamedTuple):
    """A `Predictor` for states that are vectors, which no table can list."""

    behavior: Any
    visits: Array  # a ring, which already holds whatever has no hook
    interest: Hook
    gamma: Hook
    lam: Hook
    target: Chances
    acting: Chances  # on-policy it shares the target's array, and has no hook
    uncovered: Hook  # is told of an action that only the target takes, and of the state

    def arrive(
        self, S: Any, row: int, t: int, taken: int, machine: Machine, random: Random
    ) -> Arrival:
        self.acting.move_to(S)
        self.target.move_to(S)
        A = self.behavior.choose(0, self.acting.pick(random), 0.0, random)
        index = t & (len(self.visits) - 2)
        visit = self.visits[np.uint64(index)]
        visit.row = row
        visit.pi, visit.mu = self.target.of[np.uint64(A)], self.acting.of[np.uint64(A)]
        if self.uncovered.present():
            visit.rho = visit.pi / visit.mu if visit.mu > 0 else 0.0
            for a in range(len(self.target.of)):
                if rarely((self.acting.of[a] == 0) & (self.target.of[a] > 0)):
                    self.uncovered.give(0, (float(a),))
                    self.uncovered.give(1, S)
                    self.uncovered.call()
        if rarely(self.interest.present()):
            visit.interest = ask(self.interest, S)
        if rarely(self.gamma.present()):
            visit.gamma = ask(self.gamma, S)
        if rarely(self.lam.present()):
            visit.lam = ask(self.lam, S)
        return A, 0.0, index


@compiled
class Reweighed(NamedTuple):
    """A predictor whose actions' probabilities come with the stored episodes."""

    predictor: Any
    visits: Array  # a ring
    pi: Array  # these two by moment; this one is empty if the predictor knows it
    mu: Array
    cursor: Memory  # shared with the `Recorded` world

    def arrive(
        self, S: Any, row: int, t: int, taken: int, machine: Machine, random: Random
    ) -> Arrival:
        A, _, inner = self.predictor.arrive(S, row, t, taken, machine, random)
        index, moment = t & (len(self.visits) - 2), self.cursor.at - 1
        visit, known = self.visits[index], self.predictor.visits[inner]
        visit.row, visit.interest = known.row, known.interest
        visit.gamma, visit.lam = known.gamma, known.lam
        visit.pi, visit.mu = self.pi[moment] if len(self.pi) else known.pi, self.mu[moment]
        visit.rho = visit.pi / visit.mu
        return A, 0.0, index


@compiled
class Controller(NamedTuple):
    """Learns action values, and offers its greedy action to the `behavior`."""

    behavior: Any
    actions: Sized
    barred: Array  # by state and action, whether it is unavailable; no rows if all are available
    interest: Array  # by state and action; no rows if the visits hold it already
    interest_hook: Hook  # where no table can hold it
    epsilon: float
    epsilon_hook: Hook  # its schedule
    visits: Array  # a ring, with the γ, λ and ρ that they all share
    chances: bool  # whether the learner asks for π or b
    extras: Sized  # `known`: whether any of `barred`, `interest`, the hooks and `chances` is used

    def arrive(
        self, S: Any, row: int, t: int, taken: int, machine: Machine, random: Random
    ) -> Arrival:
        machine.evaluate(row)
        q, s, choices = machine.q, int(S[0]), len(self.actions)
        if self.extras and len(self.barred):
            for a in range(len(self.actions)):
                if self.barred[s, a]:
                    q[a], choices = -math.inf, choices - 1

        best, top, ties = 0, q[0], 1
        for a in range(1, len(self.actions)):
            new = q[a]
            if rarely(new == top):
                ties += 1
                if random.uniform() * ties < 1:  # leaves each tied action equally likely
                    best = a
            best, ties, top = a if new > top else best, 1 if new > top else ties, max(top, new)

        epsilon = self.epsilon
        if self.extras and self.epsilon_hook.present():
            self.epsilon_hook.give(0, (float(t), float(taken), float(machine.record.episode)))
            epsilon = self.epsilon_hook.call()
        A = self.behavior.choose(s, best, epsilon, random)
        value = q[np.uint64(A)]
        index = t & (len(self.visits) - 2)
        visit = self.visits[np.uint64(index)]
        visit.row, visit.action = row, A
        if self.extras and self.chances:
            visit.pi = visit.mu = epsilon / choices + (1 - epsilon) / ties * (value == top)

        if self.extras and self.interest_hook.present():
            self.interest_hook.give(0, (float(A), float(t), 1.0 * (value == top)))
            self.interest_hook.give(3, S)
            visit.interest = self.interest_hook.call()
        elif self.extras and len(self.interest):
            visit.interest = self.interest[s, A]
        return A, value, index


@compiled
class Fixed(NamedTuple):
    """A policy given by a table."""

    table: Lottery

    def choose(self, s: int, greedy: int, epsilon: float, random: Random) -> int:
        return int(self.table.draw(s, random)[1])


@compiled
class AsOffered(NamedTuple):
    """The action that the agent offers."""

    unused: int = 0  # numba takes a tuple without fields for any other

    def choose(self, s: int, greedy: int, epsilon: float, random: Random) -> int:
        return greedy


@compiled
class EpsilonGreedy(NamedTuple):
    """The greedy action, but with probability ε any that is available."""

    options: Array  # by state, the available actions first; one row stands for all states
    counts: Array

    def choose(self, s: int, greedy: int, epsilon: float, random: Random) -> int:
        u = random.uniform()
        if rarely(u < epsilon):
            s = s if len(self.counts) > 1 else 0
            return int(self.options[s, int(u / epsilon * self.counts[s])])
        return greedy


@compiled
class AsRecorded(NamedTuple):
    """The actions of stored episodes."""

    actions: Array
    cursor: Memory  # shared with the `Recorded` world

    def choose(self, s: int, greedy: int, epsilon: float, random: Random) -> int:
        return int(self.actions[self.cursor.at - 1])
