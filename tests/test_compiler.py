"""The compiled cache, and the kernel's manners toward other numba code."""

import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numba
import numpy as np
import pytest

import emphlib as em
from emphlib._engine import coding

SCRIPT = """
import emphlib as em
from emphlib._engine import compiler
from emphlib.runs import jobs

kernels = []
jobs.entry_point = lambda *a: kernels.append(compiler.entry_point(*a)) or kernels[-1]
task = em.Prediction(em.random_walk(), em.Tiles(5, 6), gamma=0.9)
runs = em.sweep(task, em.ETD(lam=0.5), alpha=0.01, episodes=2, runs=1)
print(runs.rmsve.sum().item(), sum(kernels[0].stats.cache_hits.values()))
"""


def test_the_cache_is_used_and_never_masks_an_edit(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(em.__file__).parent, tmp_path / "emphlib", ignore=ignore)

    def result_and_hits():
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    first, hits = result_and_hits()
    assert hits == "0" and result_and_hits() == [first, "1"]
    etd = tmp_path / "emphlib/algorithms/emphatic.py"
    etd.write_text(etd.read_text().replace("(1 - lam) * F", "(2 - lam) * F"))
    second, hits = result_and_hits()
    assert second != first and hits == "1"  # the loop is the same, whatever the learner
    worlds = tmp_path / "emphlib/_engine/worlds.py"
    worlds.write_text(worlds.read_text().replace("0x9E3779B97F4A7C15", "0x9E3779B97F4A7C17"))
    assert result_and_hits()[0] != second


def test_our_methods_do_not_hide_the_fields_of_other_named_tuples():
    theirs = namedtuple("theirs", "value size step")(1, 2, 3)
    assert numba.njit(lambda pair: pair.value + pair.size + pair.step)(theirs) == 6


@pytest.mark.parametrize("cell", [coding.cell, numba.njit(lambda *given: coding.cell(*given))])
def test_a_coordinate_of_any_size_falls_in_the_nearest_cell(cell):
    sizes = np.array([0, 0.2, 0.25, 1, 2.4, 2.5, 2.75, 9, 2.0**61, 2.0**62, 1e30, 1e307, np.inf])
    for x in (*sizes, *-sizes):
        assert cell(x, 0.0, 4.0, 10) == int(np.clip(4 * x, 0, 10))
