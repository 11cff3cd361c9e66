"""A study cut into pieces, each of which one worker does at a go."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from emphlib._engine.compiler import Array
from emphlib._engine.native.code import PACK
from emphlib.learners import Learner
from emphlib.runs.jobs import Job
from emphlib.runs.settings import Setting
from emphlib.runs.study import Study
from emphlib.tasks import ControlTables

PIECE_SIZE = 2**21  # numbers in the results of one piece, at most, unless one run alone has more
PIECES_PER_WORKER = 4  # to even out the load, where each would still have WORTHWHILE periods to run
WORTHWHILE = 10_000
# Whatever is under way when a sweep is killed is lost, so pieces that are to be kept are small.
FEWEST_KEPT, MOST_STEPS_KEPT = 64, 10**7
EPISODE = 100  # steps, as a guess
MOST_LANES = 4 * PACK  # step sizes that share a run's episodes come in packs


class Part:
    """One setting of a study. `todo` says, by step size and run, what is still to be run."""

    def __init__(self, study: Study, learner: Learner, where: tuple[Any, ...]) -> None:
        self.setting, self.where = Setting(study.tables[0], learner), where
        self.alphas = study.alphas if learner.needs_alpha else np.ones(1)
        self.todo = np.ones((len(self.alphas), len(study.runs)), bool)

    def fill(
        self, data: dict[str, Array], alphas: Array, runs: Array, outputs: dict[str, Array]
    ) -> None:
        """Copy `outputs` to the cells at these positions, and to those that only repeat them."""
        along = alphas if self.setting.learner.needs_alpha else slice(None)
        for name, array in data.items():
            within = [slice(None)] * (outputs[name].ndim - runs.ndim)
            array[self.where][..., along, runs, *within] = outputs[name]
        self.todo[alphas, runs] = False


class Piece:
    """Some rows of one part. A row is a run, with a step size in each lane.

    `runs` and `lanes` hold positions in the study's runs and in the part's step sizes.
    """

    def __init__(self, study: Study, part: Part, runs: Array, lanes: Array) -> None:
        self.runs, self.lanes, self.size = runs[:, None], lanes, len(runs) * study.periods
        self.names = study.names
        timing = study.periods, study.every, study.caps[0]
        self.job = Job(part.setting, study.seeds[runs], part.alphas[lanes], *timing)
        tasks = itertools.groupby(runs.tolist(), lambda k: (study.tables[k], study.caps[k]))
        self.tasks = [(*task, len(list(rows))) for task, rows in tasks]

    def run(self, report: Callable[[int], bool], turn: Any) -> dict[str, Array]:
        """The sweep's variables, by row and lane. The arguments are those of `Job.run`."""
        whole, done, first = self.job, [], 0
        for tables, cap, count in self.tasks:
            rows, before = slice(first, first + count), first * whole.periods
            setting, first = whole.setting.on(tables), first + count
            job = Job(
                setting, whole.seeds[rows], whole.alpha[rows], whole.periods, whole.every, cap
            )
            outputs = job.run(lambda periods: report(before + periods), turn=turn)  # noqa: B023
            done.append({name: outputs[name] for name in self.names})
            if first < len(self.runs) and not report(first * whole.periods):
                raise InterruptedError("the sweep was stopped")
        if len(done) == 1:
            return done[0]
        return {name: np.concatenate([one[name] for one in done]) for name in self.names}


def cut(study: Study, parts: list[Part], workers: int, kept: bool) -> list[tuple[Part, Piece]]:
    """The pieces that are still to be run."""
    periods = sum(int(part.todo.sum()) for part in parts) * study.periods
    each = min(math.ceil(periods / workers / WORTHWHILE), PIECES_PER_WORKER)
    count = workers * each if workers > 1 else 1
    parts, tables = [part for part in parts if part.todo.any()], set(study.tables)
    weights = max(len(one.initial) for one in tables)
    # A job has one copy of an environment in Python, which may remember earlier episodes.
    longest = 1 if any(one.env.in_python for one in tables) else len(study.runs) * len(study.alphas)
    if kept:
        steps = study.periods * (study.every or EPISODE)
        count, longest = max(count, FEWEST_KEPT), min(longest, max(MOST_STEPS_KEPT // steps, 1))
    return [
        (part, Piece(study, part, runs, lanes))
        for part in parts
        for runs, lanes in _rows(study, part, weights, math.ceil(count / len(parts)), longest)
    ]


def _rows(
    study: Study, part: Part, weights: int, count: int, longest: int
) -> Iterator[tuple[Array, Array]]:
    """The runs and lanes of each of `count` or more pieces, none of more than `longest` rows."""
    alphas, width = np.flatnonzero(part.todo.any(axis=1)), 1
    if len(alphas) > 1 and not isinstance(study.tables[0], ControlTables):
        width = PACK * math.ceil(len(alphas) / math.ceil(len(alphas) / MOST_LANES) / PACK)
    if weights * width > PIECE_SIZE:
        width = 1
    places = np.arange(math.ceil(len(alphas) / width) * width).reshape(-1, width)
    blocks = alphas[np.minimum(places, len(alphas) - 1)]  # spare lanes repeat the last step size
    runs, block = np.nonzero(part.todo[blocks].any(axis=1).T)
    roomy = max(PIECE_SIZE // ((study.periods + weights) * width), 1)
    length = min(roomy, longest, math.ceil(len(runs) / count))
    for first in range(0, len(runs), length):
        yield runs[first : first + length], blocks[block[first : first + length]]
