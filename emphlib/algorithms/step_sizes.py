"""The adapting rate χ, which turns a step size α for TD into α χ for its emphatic twin.

The thesis's rules give one χ for all weights. Ours give each weight its own, from sums that they
keep in `lasting`, a memory that lasts the whole run.
"""

from collections.abc import Callable

import numpy as np

from emphlib.algorithms import Memory, Vector

TINY = 1e-300  # one over a number much smaller than this would overflow


def n_step_bound(gamma: float, n: float, t: int) -> float:
    """The most that the n-step emphasis can be, whose inverse is χ in 3.20 and 3.35."""
    if gamma < 1:
        return 1 / (1 - gamma**n)  # 3.18
    return t // n + 1  # 3.34, before it is rounded to t / n, which is 0 at t = 0


def trace_bound(gamma: float, lam: float, t: int) -> float:
    """The most that the emphasis of ETD(λ) can be, whose inverse is χ in 3.29 and 3.38."""
    if gamma < 1:
        return lam + (1 - lam) / (1 - gamma)  # 3.26
    return lam + (1 - lam) * (t + 1)  # 3.37


def thesis_emphasis(gamma: float, lam: float, n: float, t: int, mean_interest: float) -> float:
    """1 / χ as in the thesis. n = 0 means traces. A mean interest below 1 gives 3.32 and 3.33."""
    return mean_interest * (n_step_bound(gamma, n, t) if n else trace_bound(gamma, lam, t))


def auto(lasting: Memory, x: Vector, M: float) -> Vector:
    """For each weight, 1 / the root mean square of the emphasis that it has met."""
    lasting.plain += x * x
    lasting.emphatic += (M * x) ** 2
    mean_square = lasting.emphatic / lasting.plain
    return np.where(mean_square > 0, 1 / np.sqrt(mean_square), 1)


def horizon(lasting: Memory, M: float, interest: float) -> float:
    """H, how many times an error is handed on: the mean emphasis per unit of interest."""
    lasting.M += M
    lasting.interest += interest
    return lasting.M / lasting.interest


def count(lasting: Memory, x: Vector, M: float, H: float) -> Vector:
    """For each weight, the step H / (N + H) of a running mean whose targets bootstrap."""
    u = M * np.abs(x) * np.abs(x).sum()  # how hard this step pushes each weight
    lasting.total += u
    # Σu² / Σu, kept as a running mean, because u² underflows long before u does.
    lasting.typical += np.where(u > 0, u / lasting.total * (u - lasting.typical), 0)
    N = lasting.total / lasting.typical  # each weight's effective count
    # The 3 was found by trial, on other tasks than those that chapter 10 tests it on.
    return np.where(lasting.typical > TINY, 3 / lasting.typical * (H / (N + H)), 0)


def overshoot(alpha: float, overlap: float) -> float:
    """What a step is divided by, so that it never carries the value of S past its target."""
    return np.maximum(alpha * overlap, 1)


def step_with_trace(
    w: Vector, z: Vector, x: Vector, alpha: float, delta: float,
    mark: Vector, chi: Vector, divisor: Callable[[float], float],
) -> float:  # fmt: skip
    """Where χ enters a method with a trace: w ← w + α χ δ z.

    `mark` is what the method adds to its trace, ρ M x. `divisor` is a function of z·x.

    | With one χ for all weights, `chi` is 1 and the divisor is 1 / χ.
    | With a χ for each weight, `chi` holds those and the divisor is `overshoot`.
    """
    z += chi * mark
    divided_by = divisor(z @ x)
    w += alpha / divided_by * delta * z
    return divided_by


def shorten_trace(z: Vector, divided_by: float) -> None:
    """Shorten the trace as its step was, or the next error would overshoot."""
    z *= 1 / divided_by


def step_without_trace(
    w: Vector, x: Vector, alpha: float, delta: float,
    M: float, rho_n: float, chi: Vector, divisor: Callable[[float], float],
) -> float:  # fmt: skip
    """The same for n steps. Dividing M by its bound can give exactly 1, as M χ would not."""
    divided_by = divisor(rho_n * M * ((chi * x) @ x))
    w += alpha * (M / divided_by) * rho_n * delta * (chi * x)
    return divided_by
