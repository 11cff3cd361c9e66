"""Hands steps to the learner: each as it comes, or n at a time as if they were one."""

from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np

from emphlib._engine.compiler import Array, Memory, compiled, memory, record_type
from emphlib._engine.hints import known, rarely
from emphlib._engine.hooks import INTERPRET
from emphlib._engine.machine import Machine

_MOMENT = record_type(visit=int, reward=float, discount=float, rho=float)


@compiled
class Log(NamedTuple):
    """Counts states and updates, and keeps as many as its arrays have room for."""

    states: Array  # A, R, t, terminal, then the coordinates
    updates: Array  # the interest, the learner's signals, then the weights
    seen: Memory

    def note_state(self, S: Any, A: int, R: float, t: int, terminal: bool) -> None:
        if self.seen.states < len(self.states):
            row = self.states[self.seen.states]
            row[0], row[1], row[2], row[3] = A, R, t, terminal
            for j in range(len(S)):
                row[4 + j] = S[j]
        self.seen.states += 1

    def note_update(self, machine: Machine, interest: float) -> None:
        if machine.record.step < len(self.updates):
            row = self.updates[machine.record.step]
            row[0] = interest
            for k in range(len(machine.signals)):
                row[1 + k] = machine.signals[k]
            machine.copy_weights(row[1 + len(machine.signals) :])


def log(states: tuple[int, int] = (0, 0), updates: tuple[int, int] = (0, 0)) -> Log:
    return Log(np.zeros(states), np.full(updates, np.inf), memory(states=int))


@compiled
class Window(NamedTuple):
    """The steps that have been taken and not yet learned from."""

    machine: Machine
    visits: Array
    log: Log
    halt: Array
    logs: Sized  # `known`: whether the log has room for anything
    waits: Sized  # `known`: whether the learner takes n steps at a time, and not each as it comes
    n: int
    past: Array  # the last n moments, in a ring whose length is a power of two
    tail: Memory  # the latest steps: see `hand_over`

    def add(self, t: int, now: int, reward: float, after: int) -> None:
        """Take in the step from time t to t + 1, between these two visits."""
        if not self.waits:
            self.learn(t, now, reward, after)
            return
        moment = self.moment(t)
        moment.visit, moment.reward = now, reward
        moment.discount, moment.rho = self.visit(after).gamma, self.visit(now).rho
        extend(self.tail, moment)
        if t + 1 >= self.n:
            self.hand_over(t + 1 - self.n, t + 1, after)

    def close(self, T: int, after: int) -> None:
        """End an episode of T steps."""
        for tau in range(max(T + 1 - self.n, 0), T if self.waits else 0):  # the last n - 1 updates
            self.machine.evaluate(self.visit(after).row)
            self.hand_over(tau, T, after)
        self.tail.start = 0
        self.machine.end_episode()

    def open(self, alpha: Array) -> None:
        """Begin a run."""
        self.tail.start = 0
        self.machine.restart(alpha)

    def hand_over(self, tau: int, end: int, after: int) -> None:
        """Learn from the steps from `tau` to `end`.

        Moments before `tail.start` hold their own sums up to there, and `tail` holds the rest.
        Summing backward once in n steps makes the cost of a step independent of n.
        """
        tail, step, head = self.tail, self.machine.record, self.moment(tau)
        if tau >= tail.start:
            for t in range(end - 2, tau - 1, -1):
                extend(self.moment(t), self.moment(t + 1))
            tail.start, tail.reward, tail.discount, tail.rho = end, 0.0, 1.0, 1.0
        extend(head, tail)
        step.gamma_n, step.rho_n = head.discount, head.rho
        self.learn(tau, head.visit, head.reward, after)
        step.lag = step.lag + 1 if step.lag + 1 < self.n else 0

    def learn(self, t: int, now: int, reward: float, after: int) -> None:
        step = self.machine.record
        step.t, step.now, step.reward, step.after = t, now, reward, after
        if rarely(not self.machine.update(self.visit(now).row)) and not self.halt[0]:
            self.halt[0] = INTERPRET
        if self.logs:
            self.log.note_update(self.machine, self.visit(now).interest)
        step.step += 1

    def visit(self, index: int) -> Memory:
        return self.visits[np.uint64(index)]

    def moment(self, t: int) -> Memory:
        return self.past[np.uint64(t & (len(self.past) - 1))]


@compiled
def extend(steps: Memory, later: Memory) -> None:
    """Make `steps` stand for themselves and the `later` ones."""
    steps.reward += steps.discount * later.reward
    steps.discount *= later.discount
    steps.rho *= later.rho


def window(machine: Machine, visits: Array, log: Log, halt: Array, n: int, ring: int) -> Window:
    tail = memory(start=int, reward=float, discount=float, rho=float)
    return Window(
        machine,
        visits,
        log,
        halt,
        known(len(log.states) + len(log.updates)),
        known(n),
        n,
        np.zeros(ring, _MOMENT),
        tail,
    )
