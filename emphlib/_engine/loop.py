"""The one loop in which every learner meets every world."""

import math
from typing import Any, NamedTuple

from emphlib._engine.compiler import Array, compiled
from emphlib._engine.hints import afresh, rarely
from emphlib._engine.window import Window
from emphlib._engine.worlds import Random


class Plan(NamedTuple):
    """The runs of one job. A *period* is an episode or, if `every` is not 0, that many steps."""

    seeds: Array  # by run
    alpha: Array  # by run and lane
    every: int
    max_steps: int
    progress: Array  # how many periods are behind us


class Results(NamedTuple):
    """By run, then by period. Periods that a diverged run never reached are left as they were."""

    squared_error: Array  # then by lane; control has none
    steps: Array
    rewards: Array
    weights: Array  # by run, weight and lane
    capped: Array
    scale: Array  # the largest discounted sum of rewards in the run, a yardstick for divergence
    peak: Array  # in control, the largest value acted on in the last tenth of the periods


def run_all(
    world: Any, X: Any, agent: Any, window: Window, random: Random, plan: Plan, results: Results
) -> None:
    """Carry out each run of the plan, from fresh weights."""
    periods, machine = results.steps.shape[1], window.machine
    nowhere = len(window.visits) - 1
    late = periods - math.ceil(periods / 10)
    for run in range(len(plan.seeds)):
        random.counter[0] = plan.seeds[run]
        window.open(plan.alpha[run])
        period, steps, rewards, going = 0, 0, 0.0, True
        taken, discounted, scale, peak = 0, 0.0, 0.0, 0.0

        while going:
            S, R, terminal, cut = world.reset(machine.record.episode, random)
            row, t, over, after = X.encode(S, 0), -1, False, nowhere

            while going and not over:
                # Arrive in S, and choose an action there.
                t, now, reward, ended = t + 1, after, R, terminal
                if rarely(terminal):
                    A, value, after = 0, 0.0, nowhere
                    machine.evaluate(window.visit(nowhere).row)
                else:
                    A, value, after = agent.arrive(S, row, t, taken, machine, random)
                if window.logs:
                    window.log.note_state(S, A, R, t, terminal)

                # Count the step that led here, while the processor waits for the choice.
                if t:
                    steps, rewards = steps + 1, rewards + reward
                    discounted = window.visit(now).gamma * discounted + reward
                    if rarely(abs(discounted) > scale):
                        scale = abs(discounted)

                # Act before learning. The order changes nothing, and lets the two overlap.
                over = terminal or cut or t == plan.max_steps
                if not over:
                    S, R, terminal, cut = world.step(S, A, random)
                    row, taken = row if terminal else X.encode(S, t + 1), taken + 1
                    S = afresh(S)
                if t == 0:
                    continue

                # Learn from the step that led here. There is no way back from an overflow.
                if rarely(not abs(value) <= peak):
                    peak, going = max(peak, abs(value)), abs(value) < math.inf
                if rarely(not going or window.halt[0] != 0):
                    going = False
                    break
                window.add(t - 1, now, reward, after)
                if rarely(over):
                    window.close(t, after)
                    results.capped[run] += not ended
                    discounted *= not ended  # values bootstrap across a cap, and so does this

                if (steps == plan.every) if plan.every else over:
                    results.steps[run, period], results.rewards[run, period] = steps, rewards
                    if results.squared_error.shape[2]:
                        machine.measure(results.squared_error[run, period])
                        going = any_finite(results.squared_error[run, period])
                    period, steps, rewards = period + 1, 0, 0.0
                    plan.progress[0] = run * periods + period
                    going &= period < periods
                    peak = 0.0 if period == late else peak

        results.scale[run], results.peak[run] = scale, peak
        machine.copy_weights(results.weights[run])
        if window.halt[0]:
            return


@compiled
def any_finite(errors: Array) -> bool:
    for lane in range(len(errors)):  # noqa: SIM110 (numba has no generators)
        if errors[lane] < math.inf:
            return True
    return False
