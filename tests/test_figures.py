"""The sixteen figures, at full scale. What their results mean is tested with the claims."""

from functools import cache

import numpy as np
import pytest
from matplotlib.figure import Figure

import emphlib as em
from emphlib.thesis import FIGURES, Reading

EPISODES = {
    **{"4.1": 10, "4.2": 100, "4.3": 10, "4.4": 20, "4.5": 1000},
    **{"4.6": 10, "4.7": 20, "4.8": 1000, "4.9": 1000, "4.10": 1000},
    **{"5.1": 20, "5.2": 100, "5.3": 100, "5.4": 20, "5.5": 100, "5.6": 100},
}


@cache
def result(number):
    return FIGURES[number].run()


def test_every_figure_of_the_thesis_is_there():
    assert list(FIGURES) == list(EPISODES)
    for number, figure in FIGURES.items():
        assert figure.experiment.__name__ == f"figure_{number.replace('.', '_')}"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("number", EPISODES)
def test_a_figure_is_at_the_thesis_scale_and_draws(number):
    runs = result(number)
    assert (runs.sizes["run"], runs.sizes["episode"]) == (100, EPISODES[number])
    assert not any(variable.isnull().any() for variable in runs.data_vars.values())
    assert f"{EPISODES[number]:,} episodes" in FIGURES[number].caption
    assert FIGURES[number].reading_of(runs) is em.thesis.TEXT  # or its cell would get no verdicts
    fig = FIGURES[number].draw(runs, Figure())
    fig.draw_without_rendering()
    assert all(ax.lines for ax in fig.axes)


@pytest.mark.parametrize("number", ["4.1", "4.3", "4.4", "4.6", "4.7"])
def test_our_grids_hold_every_best_step_size(number):
    assert not em.stats.best_alpha(result(number), over="alpha")["at_edge"].any()


@pytest.mark.parametrize(
    ("number", "steps"),
    [("5.2", [147, 147]), ("5.3", [195, 195]), ("5.5", [[147, 145], [155, 155]])],
)
def test_mountain_car_agrees_with_an_independent_implementation(number, steps):
    late = em.stats.summary(result(number).sel(episode=slice(51, 100)))
    np.testing.assert_allclose(late["mean"].squeeze(), steps, rtol=0.04)


def test_the_seed_and_the_reading_both_count():
    figure, errors = FIGURES["4.4"], result("4.4")["rmsve"]
    assert figure.run()["rmsve"].equals(errors)
    assert not figure.run(seed=1)["rmsve"].equals(errors)
    for features, weighting in [(em.Tiles(5, 20), "discounted"), (em.Tiles(5, 6), "uniform")]:
        other = figure.run(reading=Reading("other", features, weighting))
        assert other.attrs["reading"] == "other"
        assert not other["rmsve"].equals(errors)
