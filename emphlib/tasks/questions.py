"""What a prediction asks about: the two policies, the discount and the interest, in each state.

Where states are numbered these are tables. Elsewhere the loop calls the user's functions.
"""

import copy
from typing import Any

import numpy as np
from scipy import sparse

from emphlib import checks
from emphlib._engine import agents, walks
from emphlib._engine.compiler import Array
from emphlib._engine.functions import Policy, UserFunction, parameters
from emphlib._engine.hints import known
from emphlib._engine.hooks import Hook, Hooks
from emphlib.environments import MDP, Environment
from emphlib.environments.mdp import lottery
from emphlib.tasks.by_state import by_state, constant, state_argument

TRIES = 1000  # calls in which a function that draws at random is to give itself away


def _policy(name: str, function: Any, env: Environment) -> Policy:
    return Policy(name, function, state_argument(env), env.action_labels)


def answers(function: UserFunction, states: Array) -> Array:
    """What `function` gives in each state: a number or, for a policy, a row."""
    hooks, width = Hooks(), states.shape[1]
    floats = np.pad(states.astype(float), [(0, 0), (0, function.size - width)])
    if len(states) > TRIES and function.traced:
        walks.run(walks.apply, function.hook(hooks), floats, numbers := np.zeros(len(states)))
        hooks.raise_failure()
    else:
        numbers = np.array([function(row) for row in floats])
    return floats[:, width:] if isinstance(function, Policy) else numbers


def check_repeatable(function: UserFunction, states: Array) -> None:
    """A policy that draws its own action would pass for one that is sure of it."""
    if function.traced:
        return
    tried = states[np.linspace(0, len(states), TRIES // 2, endpoint=False).astype(int)]
    differ = ~np.isclose(answers(function, tried), answers(function, tried))
    if differ.any():
        raise ValueError(
            f"{function.name} gave two answers in state {tried[np.nonzero(differ)[0][0]].squeeze()}"
            ": it must not draw at random. A policy returns the actions' probabilities"
        )


def _uncovered(action: Any, state: Any) -> ValueError:
    return ValueError(f"behavior never takes action {action} in state {state}, but policy does")


class Tabled:
    """A question about numbered states."""

    functions: tuple[UserFunction, ...] = ()

    def __init__(self, env: Environment, gamma: Any, interest: Any, policy: Any, behavior: Any):
        self.env, self.shape = env, (env.n_states or 0, env.n_actions)
        self.gamma = by_state("gamma", gamma, env)
        self.interest = by_state("interest", interest, env)
        self.constant_gamma = constant(self.gamma, env)
        self.mean_interest: float | None = float(self.interest[env.inner].mean())

        self.available = env.available if isinstance(env, MDP) else np.ones(self.shape, bool)
        uniform = self.available / self.available.sum(axis=1, keepdims=True)
        self.policy = uniform if policy is None else self._table("policy", policy)
        self.behavior = self.policy if behavior is None else self._table("behavior", behavior)
        if len(missed := np.argwhere((self.policy > 0) & (self.behavior == 0))):
            raise _uncovered(*missed[0, ::-1])
        self.off_policy = not np.allclose(self.policy, self.behavior, rtol=1e-12, atol=0)
        self.numbers = self.gamma, self.interest, self.policy, self.behavior

    def _table(self, name: str, given: Any) -> Array:
        inner, table = self.env.inner, np.full(self.shape, 1 / self.env.n_actions)
        if callable(given):
            function = _policy(name, given, self.env)
            table[inner] = answers(function, inner[:, None])
            check_repeatable(function, inner[:, None])
        else:
            table[inner] = checks.shaped(name, checks.numeric(name, given), self.shape)[inner]
        if len(barred := np.argwhere((table > 0) & ~self.available)):
            s, a = barred[0]
            raise ValueError(f"{name} takes action {a} in state {s}, where it is not available")
        return checks.distributions(name, checks.floats(name, table, 0))

    def at(self, name: str, states: Array) -> Array:
        """The "gamma", "interest", "policy" or "behavior" of each state."""
        return np.asarray(getattr(self, name)[states[:, 0]])

    def lam(self, given: Any) -> tuple[Any, float | None]:
        table = by_state("lam", given, self.env)
        return table, constant(table, self.env)

    def acting(self) -> Any:
        return agents.Fixed(lottery(sparse.csr_array(self.behavior)))

    def agent(self, lam: Any, behavior: Any, hooks: Hooks, ring: int) -> Any:
        visits = agents.new_visits(self.policy.size)
        table = visits[:-1].reshape(self.shape)
        table["row"] = np.arange(len(table))[:, None]
        for name, column in {"interest": self.interest, "gamma": self.gamma, "lam": lam}.items():
            table[name] = column[:, None]
        table["pi"], table["mu"] = self.policy, self.behavior
        table["rho"] = self.policy / np.where(self.behavior > 0, self.behavior, 1)
        return agents.Predictor(behavior, self.env.n_actions, known(self.env.n_actions > 1), visits)


class Called:
    """A question about states that are vectors. Each of its parts is a function or a constant."""

    def __init__(self, env: Environment, gamma: Any, interest: Any, policy: Any, behavior: Any):
        self.env = env
        self.gamma, self.interest = self._number("gamma", gamma), self._number("interest", interest)
        self.constant_gamma = None if callable(self.gamma) else self.gamma
        self.mean_interest = None if callable(self.interest) else self.interest
        uniform = np.full(env.n_actions, 1 / env.n_actions)
        self.policy = uniform if policy is None else self._chances("policy", policy)
        same = behavior is None or behavior is policy
        self.behavior = self.policy if same else self._chances("behavior", behavior)
        self.off_policy = not np.array_equal(self.policy, self.behavior)
        parts = [self.gamma, self.interest, self.policy, self.behavior][: 3 + self.off_policy]
        self.functions = tuple(part for part in parts if callable(part))
        self.numbers = tuple(part.name if callable(part) else part for part in parts)

    def _number(self, name: str, given: Any) -> Any:
        if not callable(given):
            return checks.number(name, given, 0, 1)
        state = {"state": state_argument(self.env)}
        if {"t", "greedy", "action"} & set(needs := parameters(name, given)):
            raise TypeError(f"{name} must be a function of the state alone, not of {needs}")
        return UserFunction(name, given, state, by_place=("state",), highest=1)

    def _chances(self, name: str, given: Any) -> Any:
        if callable(given):
            return _policy(name, given, self.env)
        chances = checks.floats(name, given, 0)
        if chances.shape != (self.env.n_actions,):
            raise ValueError(
                f"{name} must be a function of the state, or {self.env.n_actions} probabilities "
                f"that hold in every state, not of shape {chances.shape}"
            )
        return checks.distributions(name, chances)

    def at(self, name: str, states: Array) -> Array:
        part = getattr(self, name)
        if callable(part):
            return answers(part, states)
        return np.broadcast_to(part, (len(states), *np.shape(part)))

    def lam(self, given: Any) -> tuple[Any, float | None]:
        lam = self._number("lam", given)
        return lam, None if callable(lam) else lam

    def acting(self) -> Any:
        return agents.AsOffered()

    def agent(self, lam: Any, behavior: Any, hooks: Hooks, ring: int) -> Any:
        visits = agents.new_visits(ring)
        visits["rho"][:-1] = 1

        def number(name: str, part: Any) -> Hook:
            visits[name][:-1] = 0 if callable(part) else part
            return part.hook(hooks) if callable(part) else Hook()

        def chances(part: Any) -> agents.Chances:
            hook = part.hook(hooks) if callable(part) else Hook()
            return agents.Chances(hook, hook.arguments[part.first :] if callable(part) else part)

        target = chances(self.policy)
        acting, uncovered = agents.Chances(Hook(), target.of), Hook()
        if self.off_policy:
            told = np.zeros(1 + self.env.bounds.shape[1])

            def refuse(_: int) -> None:
                raise _uncovered(self.env.action_labels[int(told[0])], told[1:])

            acting, uncovered = chances(self.behavior), Hook(hooks.address(refuse), 0, told)
        numbers = number("interest", self.interest), number("gamma", self.gamma), number("lam", lam)
        return agents.VectorPredictor(behavior, visits, *numbers, target, acting, uncovered)


Question = Tabled | Called


def on_policy(asked: Question) -> Question:
    """The same, with the target policy acting."""
    twin = copy.copy(asked)
    twin.behavior, twin.off_policy = twin.policy, False
    return twin


def question(env: Environment, gamma: Any, interest: Any, policy: Any, behavior: Any) -> Question:
    return (Tabled if env.n_states else Called)(env, gamma, interest, policy, behavior)
