"""Following a policy without learning: to draw a sample of states, and to find their returns."""

from collections.abc import Callable
from typing import Any, NamedTuple

from emphlib._engine.compiler import Array, Memory, compiled, entry_point, memory, variant
from emphlib._engine.hints import rarely
from emphlib._engine.hooks import Hook
from emphlib._engine.worlds import Random

NEGLIGIBLE = 1e-6  # a rollout stops once its discount is below this
TOO_LONG, CUT_SHORT = -1, -2  # why a rollout has no return


@compiled
class Walker(NamedTuple):
    """An agent in a world. A world in Python needs telling which states to come back to."""

    world: Any
    agent: Any
    random: Random
    halt: Array
    bookmark: Hook  # remembers the present state
    go_back: Hook  # takes the number of a bookmark, and a random number

    def act(self, S: Any) -> Any:
        """An action, and the state's interest and discount."""
        A, _, index = self.agent.arrive(S, 0, 0, 0, None, self.random)
        return A, self.agent.visits[index].interest, self.agent.visits[index].gamma


def tally() -> Memory:
    """Sums of the interest, plain and discounted, and counts."""
    return memory(plain=float, discounted=float, noted=int, episodes=int, terminated=int)


def wander(
    walker: Walker, steps: int, cap: int, discounted: bool, marks: Array, states: Array, so: Memory
) -> None:
    """Walk whole episodes for `steps` steps, or for twice that if the last does not end.

    Whenever the sum of the interest passes one of the `marks`, the state goes into `states`.
    """
    taken = 0
    while taken < steps and not walker.halt[0]:
        S, _, terminal, cut = walker.world.reset(so.episodes, walker.random)
        t, discount = 0, 1.0
        while not (terminal or cut or t == cap):
            if taken == 2 * steps or walker.halt[0]:
                return
            A, interest, gamma = walker.act(S)
            discount *= gamma if t else 1.0
            so.plain += interest
            so.discounted += discount * interest
            total = so.discounted if discounted else so.plain
            while rarely(so.noted < len(marks) and total > marks[so.noted]):
                for j in range(len(S)):
                    states[so.noted, j] = S[j]
                if walker.bookmark.present():
                    walker.bookmark.call()
                so.noted += 1
            S, _, terminal, cut = walker.world.step(S, A, walker.random)
            t, taken = t + 1, taken + 1
        so.episodes += 1
        so.terminated += terminal


def roll_out(walker: Walker, start: Any, number: int, horizon: int, returns: Array) -> int:
    """Fill `returns` from `start`, the state with this `number`. Gives the steps that it took."""
    taken = 0
    for k in range(len(returns)):
        if walker.go_back.present():
            walker.go_back.give(0, (float(number), walker.random.uniform()))
            walker.go_back.call()
        before = walker.random.counter[0]
        S, G, discount = start, 0.0, 1.0
        for t in range(horizon + 1):
            if t == horizon or walker.halt[0]:
                return TOO_LONG
            A, _, gamma = walker.act(S)
            discount *= gamma if t else 1.0
            if discount < NEGLIGIBLE:
                break
            S, R, terminal, cut = walker.world.step(S, A, walker.random)
            G, taken = G + discount * R, taken + 1
            if terminal:
                break
            if cut:
                return CUT_SHORT
        returns[k] = G
        if walker.random.counter[0] == before and not walker.go_back.present():
            for later in range(k, len(returns)):  # nothing was left to chance
                returns[later] = G
            break
    return taken


def apply(hook: Hook, floats: Array, answers: Array) -> None:
    """Call `hook` on each row of `floats`, which keeps what it leaves among its arguments."""
    for k in range(len(floats)):
        hook.give(0, floats[k])
        answers[k] = hook.call()
        for j in range(floats.shape[1]):
            floats[k, j] = hook.arguments[j]


def sum_back(sums: Array, factors: Array) -> None:
    """Add to each entry the next one times its factor, from the last to the first."""
    for k in range(len(sums) - 2, -1, -1):
        if factors[k]:  # or an overflow would spread to the episode before
            sums[k] += factors[k] * sums[k + 1]


def run(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call the compiled form of one of these functions."""
    return entry_point(function, variant(arguments))(*arguments)
