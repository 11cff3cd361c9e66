"""Hands the loop its parts and arrays, and watches over it while it runs."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import nullcontext
from typing import Any

import numpy as np

from emphlib import checks
from emphlib._engine import loop, window
from emphlib._engine.coding import Rows
from emphlib._engine.compiler import Array, entry_point, variant
from emphlib._engine.hooks import INTERPRET, STOP, Hooks
from emphlib._engine.interpreter import Interpreter
from emphlib._engine.machine import Machine, Problem
from emphlib._engine.native import machine
from emphlib._engine.native.update import Update
from emphlib._engine.worlds import Random
from emphlib.learners import Learner
from emphlib.runs.settings import Setting
from emphlib.tasks import ControlTables, Tables

BLOW_UP = 10  # a prediction run has diverged once its RMSVE is this many times any value or return
RUNAWAY = 1000  # a control run has, if it ends with values this many times as large as those


class Job:
    """Some runs of one setting. `alpha` has one row for each run, and one column for each lane."""

    def __init__(
        self, setting: Setting, seeds: Array, alpha: Array, periods: int, every: int, max_steps: int
    ) -> None:
        self.setting, self.seeds, self.alpha = setting, seeds, alpha
        self.periods, self.every, self.max_steps = periods, every, max_steps
        if not setting.tables.episodic and every and setting.n > periods * every:
            raise ValueError(
                f"{setting.learner} would never update: the task has no terminal state, and the "
                "run ends before n steps are up"
            )
        self.ring = setting.ring(max_steps)
        # To look inside a run, give it a log with room, or stored episodes: a world and a behavior.
        self.log = window.log()
        self.recording: Callable[[], tuple[Any, Any]] | None = None
        self.signals: list[str] = []  # after a run, the names of those in the log

    def run(
        self, report: Callable[[int], bool] = lambda done: True, turn: Any = None
    ) -> dict[str, Array]:
        """Run the job, telling `report` now and then how many periods are done, until it says no.

        `turn` is a lock that a sweep's jobs hold while they need the interpreter. The result is the
        sweep's variables, by run and lane.
        """
        turn = turn or nullcontext()
        with turn:
            update = self.setting.traced(signals=len(self.log.updates) > 0)
        if update and (outputs := self._attempt(update, self.alpha, report, turn)):
            return outputs
        # In Python, where each lane is a run of its own. Spare lanes repeat their neighbours.
        lanes: list[dict[str, Array]] = []
        for lane, alpha in enumerate(self.alpha.T):

            def share(done: int, before: int = lane * len(alpha) * self.periods) -> bool:
                return report((before + done) // self.alpha.shape[1])

            spare = lane and np.array_equal(alpha, self.alpha[:, lane - 1])
            lanes.append(lanes[-1] if spare else self._attempt(None, alpha[:, None], share, turn))
        return {name: np.concatenate([one[name] for one in lanes], axis=1) for name in lanes[0]}

    def _attempt(
        self, update: Update | None, alpha: Array, report: Callable[[int], bool], turn: Any
    ) -> dict[str, Array]:
        """Run `update`, or without one, the interpreter. Gives nothing if `update` cannot go on."""
        setting, tables = self.setting, self.setting.tables
        hooks, (runs, lanes) = Hooks(), alpha.shape
        measured = 0 if isinstance(tables, ControlTables) else lanes
        results = loop.Results(
            squared_error=np.full((runs, self.periods, measured), np.inf),
            steps=np.full((runs, self.periods), np.inf),
            rewards=np.full((runs, self.periods), -np.inf),
            weights=np.zeros((runs, len(tables.initial), lanes)),
            capped=np.zeros(runs, np.int64),
            scale=np.zeros(runs),
            peak=np.zeros(runs),
        )
        progress = np.zeros(1, np.int64)
        plan = loop.Plan(
            np.array(self.seeds), np.array(alpha, order="C"), self.every, self.max_steps, progress
        )
        self.log.seen.states = 0
        with turn:  # so that each piece of code is compiled once
            world, behavior = self.recording() if self.recording else tables.experience(hooks)
            X = tables.coder.kernel(self.ring, hooks, setting.replacing)
            agent = tables.agent(setting, behavior, hooks, self.ring)
            problem = setting.problem(X.rows, agent.visits, self.max_steps)
            learner = self._machine(update, problem, lanes, hooks)
            steps = window.window(learner, agent.visits, self.log, hooks.halt, setting.n, self.ring)
            kernel = entry_point(loop.run_all, variant((world, X, agent, steps.logs, steps.waits)))

        def work() -> None:
            with turn if hooks.interpreted else nullcontext():
                kernel(world, X, agent, steps, Random(np.zeros(1, np.uint64)), plan, results)

        _supervise(work, lambda: report(int(progress[0])), hooks.halt)
        hooks.raise_failure()
        return {} if hooks.halt[0] == INTERPRET else self._outputs(results, X.rows)

    def _machine(
        self, update: Update | None, problem: Problem, lanes: int, hooks: Hooks
    ) -> Machine:
        self.signals = [leaf.label for leaf in update.signals] if update else []
        if not update:
            names = self.signals if len(self.log.updates) else None
            return Interpreter(self.setting.interpreted, problem, names).machine(hooks)
        called = {name: function.hook(hooks) for name, function in self.setting.functions.items()}
        return machine.build(update, problem, lanes, called, hooks)

    def _outputs(self, results: loop.Results, rows: Rows) -> dict[str, Array]:
        tables, weights = self.setting.tables, results.weights.swapaxes(1, 2)
        outputs = {"weights": weights, "capped": results.capped[:, None]}
        overflowed = ~np.isfinite(weights).all(axis=2)
        if overflowed.any():
            np.copyto(weights, np.inf, where=np.isnan(weights))
        if not isinstance(tables, ControlTables):
            rmsve = np.sqrt(np.fmin(results.squared_error, np.inf)).swapaxes(1, 2)  # drops NaN
            limit = BLOW_UP * np.maximum(results.scale, tables.scale)
            diverged = overflowed | (rmsve.max(axis=2) > limit[:, None])
            return outputs | {"rmsve": rmsve, "diverged": diverged}
        steps, rewards = results.steps[:, None], results.rewards[:, None]
        at_first = np.abs(tables.initial).max() * rows.largest[0]
        away = results.peak > RUNAWAY * (results.scale + at_first)
        outputs["diverged"] = overflowed | np.isinf(steps[..., -1]) | away[:, None]
        if self.every:
            return outputs | {"reward": rewards / self.every}
        return outputs | {"steps": steps, "returns": rewards}


def _supervise(work: Callable[[], None], carry_on: Callable[[], bool], halt: Array) -> None:
    """Do `work` in another thread, since this one could not hear Ctrl-C from machine code."""
    outcome: Future[None] = Future()

    def attempt() -> None:
        try:
            work()
            outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=attempt, daemon=True).start()
        while not wait([outcome], timeout=0.1).done:
            if not carry_on():
                halt[0] = STOP
        outcome.result()
    except BaseException:
        halt[0] = STOP
        raise


def step_sizes(alpha: Any, learners: Iterable[Learner]) -> Array:
    """`alpha` checked. It may be left out, and is then 1, if no learner needs it."""
    if callable(alpha):
        raise TypeError("alpha must be a number: give a function to the learner, as its schedule")
    needy = [learner for learner in learners if learner.needs_alpha]
    if alpha is None and needy:
        raise TypeError(f"alpha must be given, as the step size of {needy[0]}")
    return checks.floats("alpha", 1 if alpha is None else alpha, 0)


def one_step_size(alpha: Any, learner: Learner) -> Array:
    """The same for one run, with one lane."""
    number = checks.number("alpha", step_sizes(alpha, [learner]))
    return np.full((1, 1), number if learner.needs_alpha else 1.0)


def run_seeds(seed: int, runs: int) -> Array:
    """One seed for each run. That of run i depends on `seed` and i alone."""
    return np.random.SeedSequence(checks.seed(seed)).generate_state(runs, np.uint64)


def weights_variable(
    tables: Tables, dims: tuple[str, ...], flat: Array
) -> tuple[tuple[str, ...], Array]:
    """The kernel's weights as a Dataset takes them: along `dims`, action and feature."""
    if isinstance(tables, ControlTables):
        by_action = flat.reshape(*flat.shape[:-1], -1, tables.blocks).swapaxes(-1, -2)
        return (*dims, "action", "feature"), by_action
    return (*dims, "feature"), flat
