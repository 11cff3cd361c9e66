"""Control: learning to act."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from emphlib import checks
from emphlib._engine import agents
from emphlib._engine.functions import Argument, UserFunction, parameters
from emphlib._engine.hints import counted, known
from emphlib._engine.hooks import Hook, Hooks
from emphlib._engine.machine import Objective
from emphlib.environments import MDP
from emphlib.environments.gymnasium import to_act_in
from emphlib.tasks.by_state import ByState, by_state, state_argument
from emphlib.tasks.features import Features, coder
from emphlib.tasks.task import Tables, Task, check_ending, initial_weights


class ControlTables(Tables):
    """Everything about a `Control`."""

    off_policy = False
    objective = Objective(np.zeros(0, np.int64), np.zeros(0), np.zeros(0), 0.0)

    def __init__(self, task: Any) -> None:
        env = self.env = task.env
        self.blocks: int = env.n_actions
        self.episodic = not isinstance(env, MDP) or bool(env.ends.any() or env.time_limit)
        self.coder = coder(task.features, env)
        self.initial = initial_weights(task, self.blocks, self.coder.size)
        self.max_steps = min(checks.whole("max_steps", task.max_steps), env.time_limit or 2**62)
        self.gamma = self.constant_gamma = checks.number("gamma", task.gamma, 0, 1)
        self.epsilon, self.epsilon_function = 0.0, None
        if callable(task.epsilon):
            counts = dict.fromkeys(("t", "step", "episode"), Argument(int))
            self.epsilon_function = UserFunction("epsilon", task.epsilon, counts, highest=1)
        else:
            self.epsilon = checks.number("epsilon", task.epsilon, 0, 1)
        restricted = isinstance(env, MDP) and not env.available.all()
        available = env.available if restricted else np.ones((1, self.blocks), bool)
        self.barred = ~available if restricted else np.zeros((0, self.blocks), bool)
        options = np.argsort(~available, axis=1, kind="stable")
        self.acting = agents.EpsilonGreedy(options, available.sum(axis=1))
        if isinstance(env, MDP) and not env.time_limit:
            P = env.under(np.ones((env.n_states, env.n_actions)))[0]
            check_ending(env, P, env.start > 0, "any policy")
        if not self.episodic and self.constant_gamma == 1:
            raise ValueError("gamma must be below 1 where episodes can never terminate")

        self.interest_function = self._function(task.interest) if callable(task.interest) else None
        self.interest, self.mean_interest = np.ones((1, self.blocks)), None
        if not self.interest_function:
            self.interest = by_state("interest", task.interest, env, self.blocks)
            self.mean_interest = float(self.interest[env.inner].mean())
        if self.mean_interest == 0 or self._interest_is_zero():
            raise ValueError("interest is zero everywhere")

    def _interest_is_zero(self) -> bool:
        """Whether the interest function is sure to give 0, wherever a run may go."""
        if not (self.interest_function and self.interest_function.traced):
            return False
        # An environment in Python may go past the bounds that it was given for tiling.
        anywhere = [(-math.inf, math.inf)] * self.env.bounds.shape[1]
        states = anywhere if self.env.in_python else self.env.bounds.T.tolist()
        spans = [(0, self.blocks - 1), (0, self.max_steps), (0, 1), *states]
        return self.interest_function.is_zero(spans)

    def _function(self, interest: Any) -> UserFunction | None:
        """The interest as a function for the kernel to call, unless a table can hold it."""
        names, env = parameters("interest", interest), self.env
        by_place = names and names[0] != "action" and not {"t", "greedy"} & set(names)
        if env.n_states and by_place and len(names) <= 2:
            return None
        arguments = {
            "action": Argument(int),
            "t": Argument(int),
            "greedy": Argument(bool),
            "state": state_argument(env),
        }
        return UserFunction(
            "interest", interest, arguments, by_place=("state", "action"), highest=1
        )

    def lam(self, given: Any) -> tuple[float, float]:
        """A learner's λ as the loop takes it, and its one value."""
        if callable(given):
            raise ValueError("lam by state is not supported in control")
        return given, given

    def table_of(self, policy: str) -> NoReturn:
        raise TypeError(f"control has no table of the {policy}: ask for pi, the action's chance")

    def agent(self, setting: Any, behavior: Any, hooks: Hooks, ring: int) -> agents.Controller:
        interest, epsilon = (
            function.hook(hooks) if function else Hook()
            for function in (self.interest_function, self.epsilon_function)
        )
        visits = agents.new_visits(ring)
        shared = {
            "gamma": self.gamma,
            "lam": setting.lam,
            "rho": 1,
            "interest": self.interest[0, 0],
        }
        for name, value in shared.items():
            visits[name][:-1] = value
        table = self.interest if self.env.n_states else self.interest[:0]
        return agents.Controller(
            behavior,
            counted(self.blocks),
            self.barred,
            table,
            interest,
            self.epsilon,
            epsilon,
            visits,
            setting.reads_chances,
            known(
                self.env.n_states or interest.address or epsilon.address or setting.reads_chances
            ),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Control(Task[ControlTables]):
    """Learn to act, ε-greedily, with one block of weights for each action.

    Args:
        env: An `MDP`, `mountain_car`, or a Gymnasium environment with discrete actions.
        features: `Tiles`, a function from a state to a vector, or a ``(states, d)`` array.
        gamma: The discount.
        interest: From 0 to 1: a number, an array by state or by state and action, or a function.
            Its parameters named ``action``, ``t`` and ``greedy`` get the action, the time within
            the episode and whether the action is a greedy one. Its others get the state and then
            the action.
        epsilon: The probability of an action drawn uniformly. Ties are broken uniformly too.
            A function is a schedule, and asks by name for the run's ``step`` or ``episode``, or
            for ``t``, all counted from 0.
        max_steps: An episode this long is cut short, bootstraps, and counts as capped. A
            Gymnasium time limit that is shorter takes its place.
        initial_weights: A number, or an array by action and feature. Zero by default.
    """

    env: Any
    features: Features
    gamma: float = 1
    interest: ByState = 1
    epsilon: float | Callable[..., float] = 0.01
    max_steps: int = 5000
    _: KW_ONLY
    initial_weights: ArrayLike | None = None

    _environment = staticmethod(to_act_in)

    def _tabulate(self) -> ControlTables:
        return ControlTables(self)
