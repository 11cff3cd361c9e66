"""Sweeps on threads, processes and a Dask cluster: the same results, progress, and Ctrl-C."""

import functools
import gc
import importlib
import os
import re
import runpy
import signal
import subprocess
import sys
import threading
import time
import tracemalloc

import gymnasium as gym
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from jupyter_client.manager import start_new_kernel
from scipy import sparse

import emphlib as em
from emphlib.runs import progress, workers
from emphlib.runs.pieces import Piece

WALK = em.Prediction(em.random_walk(), em.Tiles(5, 6), 0.95)
CAR = em.Control(em.mountain_car(), em.Tiles(8, 8), max_steps=500)
GYM = em.Control(gym.make("MountainCar-v0"), em.Tiles(4, 4))
ALPHAS = np.geomspace(1e-3, 1, 7)  # some diverge
STUDIES = {
    "prediction": (WALK, [em.TD(n=2), em.ETD(lam=[0, 0.5], chi="auto")], ALPHAS),
    "own rule": (WALK, em.ETD(lam=0.5, chi=lambda M: 1 / M), ALPHAS),
    "control": (CAR, em.EmphaticSarsa(lam=0.8, chi="thesis"), [0.05, 1]),
    "gymnasium": (GYM, em.Sarsa(lam=0.8), [0.05]),
}
FOREVER = {"steps": 10**13, "every": 10**13}
PATIENCE = 5  # seconds: generous to a busy machine, against sweeps that would last for days


def study(name, **given):
    task, learners, alpha = STUDIES[name]
    return em.sweep(task, learners, **{"alpha": alpha, "episodes": 4, "runs": 7} | given)


def soon(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.parametrize("name", STUDIES)
def test_results_are_identical_for_any_number_of_workers(name):
    alone = study(name, n_jobs=1)
    for n_jobs in (2,) if name == "gymnasium" else (2, 3, 16):
        assert study(name, n_jobs=n_jobs).identical(alone)


@pytest.mark.parametrize("name", STUDIES)
def test_asking_for_more_leaves_earlier_results_unchanged(name):
    few, more = study(name, runs=2, n_jobs=1), study(name, runs=9, n_jobs=1)
    assert more.isel(run=slice(2)).identical(few)
    assert not few.isel(run=0, drop=True).equals(few.isel(run=1, drop=True))
    metric, first = few.attrs["metric"], few["alpha"].values[:1]
    longer = study(name, runs=2, episodes=6, alpha=first, n_jobs=1)
    assert longer[metric].isel(episode=slice(4)).equals(few[metric].sel(alpha=first))


HER_CODE = """
import os
import gymnasium as gym

PAY = 1

class Hers(gym.Env):
    action_space = observation_space = gym.spaces.Discrete(1)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, PAY or os.getpid(), True, False, {}
"""


@pytest.mark.parametrize("home", ["notebook", "module"])
def test_her_environment_reads_her_variables_as_they_stand(home, tmp_path, monkeypatch):
    (tmp_path / "hers.py").write_text(HER_CODE)
    monkeypatch.syspath_prepend(tmp_path)
    if home == "module":
        env = importlib.import_module("hers").Hers()
    else:
        env = runpy.run_path(tmp_path / "hers.py", run_name="__main__")["Hers"]()
    task = em.Control(env, [[1]])

    def returns(pay):
        env.step.__globals__["PAY"] = pay
        return em.sweep(task, em.Sarsa(), alpha=0.1, episodes=1, runs=4, n_jobs=2)["returns"]

    assert (returns(2) == 2).all() and (returns(3) == 3).all()
    assert (returns(None) == os.getpid()).all() == (home == "module")  # the rest use all cores


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("name", STUDIES)
def test_a_cluster_gives_identical_results(name, client):
    with joblib.parallel_config(backend="dask"):
        remote = study(name)
    assert remote.identical(study(name, n_jobs=1))


def test_a_worker_that_is_lost_midway_changes_nothing(client, tmp_path):
    caller, calls = os.getpid(), tmp_path / "calls"

    def chi(t):
        if t == 0 and os.getpid() != caller:
            with calls.open("a") as file:
                print(os.getpid(), file=file)
            if len(calls.read_text().split()) > 40 and not (tmp_path / "lost").exists():
                (tmp_path / "lost").write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
        return 1 / (t + 1)

    sweep = functools.partial(em.sweep, WALK, em.ETD(chi=chi), alpha=ALPHAS, episodes=4, runs=24)
    processes = set(client.run(os.getpid).values())
    with joblib.parallel_config(backend="dask"):
        remote = sweep()
    assert int((tmp_path / "lost").read_text()) in processes
    assert len(calls.read_text().split()) > 4 * 24  # its unfinished job was run again
    assert remote.identical(sweep(n_jobs=1))


def test_an_error_on_a_worker_reaches_the_caller(client):
    with joblib.parallel_config(backend="dask"), pytest.raises(ValueError, match="chi must"):
        em.sweep(WALK, em.ETD(chi=lambda t: 9 - t), alpha=ALPHAS, episodes=4, runs=4)


def test_a_stored_sweep_moves_between_a_cluster_and_here(client, tmp_path):
    def sweep(**given):
        task, learner = em.problems.collision, em.ETD(lam=[0, 0.5])
        return em.sweep(task, learner, alpha=ALPHAS, steps=100, every=10, **given)

    def files():
        return set(tmp_path.glob("*/*.piece"))

    sweep(runs=3, store=tmp_path, n_jobs=1)
    begun = files()
    with joblib.parallel_config(backend="dask"):
        remote = sweep(runs=7, store=tmp_path)
    assert {run for file in files() - begun for run in np.load(file)["run"]} == {3, 4, 5, 6}
    kept = files()
    assert remote.identical(sweep(runs=7)) and remote.identical(sweep(runs=7, store=tmp_path))
    assert files() == kept


def test_ctrl_c_on_a_cluster_keeps_only_whole_runs(client, tmp_path):
    sweep = functools.partial(em.sweep, WALK, em.ETD(), alpha=0.001, steps=3 * 10**6, every=10**6)
    with joblib.parallel_config(backend="dask"):
        sweep(runs=2, store=tmp_path)
        interrupt(lambda: sweep(runs=10**4, store=tmp_path))
    last = max(run for file in tmp_path.glob("*/*.piece") for run in np.load(file)["run"])
    ending = range(max(last - 2, 0), last + 3)
    assert sweep(runs=ending, store=tmp_path).identical(sweep(runs=ending))


def where_it_ran(**given):
    """The processes in which a sweep's runs took place."""

    @em.learner
    def note(w):
        w[0] = os.getpid()

    runs = em.sweep(WALK, note(), episodes=1, runs=8, **given)
    return set(runs["weights"].isel(feature=0).values.flat)


def test_workers_are_counted_as_in_joblib():
    assert workers.count(None) == workers.count(-1) == joblib.cpu_count()
    for n_jobs in 1, 3, -1:
        with joblib.parallel_config(n_jobs=n_jobs):
            assert workers.count(None) == joblib.effective_n_jobs(n_jobs)
            assert workers.count(2) == 2
    with joblib.parallel_config(backend="loky"):
        assert workers.count(None) == joblib.cpu_count()
    with joblib.parallel_config(backend="loky", n_jobs=1):
        assert where_it_ran() == {os.getpid()}
    with joblib.parallel_config(backend="sequential"):
        assert where_it_ran(n_jobs=2) == {os.getpid()}


@pytest.mark.parametrize(("setting", "given", "alone"), [(1, None, True), (1, 2, False)])
def test_one_worker_is_the_calling_thread(setting, given, alone, monkeypatch):
    threads, run = set(), Piece.run
    monkeypatch.setattr(Piece, "run", lambda *a: threads.add(threading.current_thread()) or run(*a))
    with joblib.parallel_config(n_jobs=setting):
        study("prediction", n_jobs=given)
    assert (threads == {threading.current_thread()}) == alone


def test_a_cluster_with_one_thread_does_the_work():
    settings = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(host="127.0.0.1", **settings) as cluster,
        Client(cluster) as small,
        joblib.parallel_config(backend="dask"),
    ):
        assert where_it_ran() == set(small.run(os.getpid).values())
        interrupt(lambda: study("prediction", episodes=None, alpha=0, **FOREVER))
        assert small.submit(abs, -1).result(4 * PATIENCE) == 1


HER_LEARNERS = """
import os, joblib, numpy as np, emphlib as em
from distributed import Client

SCALE = 0.5

def error(w, x, reward, x_next, gamma_next):
    return reward + gamma_next * (w @ x_next) - w @ x

@em.learner
def compiled(w, x, reward, x_next, alpha, gamma_next, eta):
    w += alpha * eta * SCALE * error(w, x, reward, x_next, gamma_next) * x

@em.learner
def interpreted(w):
    w[0] = os.getpid()

def study():
    learners = {"compiled": compiled(eta=[1, 2]), "interpreted": interpreted()}
    return em.sweep(em.problems.collision, learners, alpha=0.1, episodes=3, runs=4, n_jobs=2)

if __name__ == "__main__":
    with Client("ADDRESS"):
        for SCALE in 0.5, 0.25:
            here = study()
            for backend in "dask", "loky":
                with joblib.parallel_config(backend=backend):
                    there = study()
                assert there.sel(learner="compiled").identical(here.sel(learner="compiled"))
                assert os.getpid() not in there.weights.sel(learner="interpreted")
"""


@pytest.mark.parametrize("home", ["script", "notebook"])
def test_her_learners_run_on_dask_and_loky(home, client, tmp_path):
    code = HER_LEARNERS.replace("ADDRESS", client.scheduler.address)
    if home == "script":
        (tmp_path / "script.py").write_text(code)
        subprocess.run([sys.executable, tmp_path / "script.py"], check=True, timeout=300)
        return
    manager, kernel = start_new_kernel()
    try:
        reply = kernel.execute_interactive(code, timeout=300)["content"]
        assert reply["status"] == "ok", reply
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)


def interrupt(work):
    """Press Ctrl-C a second into `work`."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer, started = threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)), time.monotonic()
    gc.disable()  # Dask watches each collection, and Python drops an interrupt that comes then
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        timer.cancel()
        gc.enable()
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - started < 1 + PATIENCE


def idle():
    before = time.process_time()
    time.sleep(0.3)
    return time.process_time() - before < 0.03


@pytest.mark.parametrize(("n_jobs", "runs"), [(1, 1), (2, 1), (2, 50)])
@pytest.mark.parametrize("name", ["own rule", "control", "gymnasium"])
def test_ctrl_c_stops_a_sweep_and_its_workers(name, n_jobs, runs):
    task, learners, _ = STUDIES[name]
    sweep = functools.partial(em.sweep, task, learners, alpha=[0, 1e-9] if task is WALK else 0)
    before = sweep(steps=9, runs=1, n_jobs=1)
    interrupt(lambda: sweep(**FOREVER, runs=runs, n_jobs=n_jobs))
    assert soon(idle)
    assert sweep(steps=9, runs=1, n_jobs=1).identical(before)


def test_ctrl_c_frees_the_cluster(client):
    client.wait_for_workers(2)
    with joblib.parallel_config(backend="dask"):
        study("control")
        interrupt(lambda: study("control", alpha=0, episodes=None, **FOREVER))
    for worker in client.nthreads():
        assert client.submit(abs, -1, workers=worker, pure=False).result(PATIENCE) == 1


def test_a_function_that_is_stuck_blocks_neither_ctrl_c_nor_the_next_sweep():
    release = threading.Event()

    def sweep(chi):
        return em.sweep(WALK, em.ETD(chi=chi), alpha=ALPHAS, episodes=2, runs=4)

    before = sweep(functools.partial(lambda t: 1))
    interrupt(lambda: sweep(lambda t: release.wait()))
    assert sweep(functools.partial(lambda t: 1)).identical(before)
    release.set()


LONG_SWEEP = """
import signal, emphlib as em
signal.signal(signal.SIGINT, signal.default_int_handler)
task = em.Control(em.mountain_car(), em.Tiles(8, 8))
em.sweep(task, em.Sarsa(), alpha=0, steps=10**13, every=10**7, runs=2)
"""


def test_a_notebook_shows_progress_and_can_be_stopped(monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    manager, kernel = start_new_kernel()
    try:
        kernel.execute(LONG_SWEEP)
        while "%|" not in str((bar := kernel.get_iopub_msg(timeout=120))["content"].get("data")):
            assert bar["msg_type"] != "stream"  # JupyterLab would keep it, in a red box
        manager.interrupt_kernel()
        while kernel.get_iopub_msg(timeout=PATIENCE)["content"].get("data") != {}:  # it is cleared
            pass
        while "ename" not in (reply := kernel.get_shell_msg(timeout=PATIENCE)["content"]):
            pass
        assert reply["ename"] == "KeyboardInterrupt"
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_script_shows_progress_and_exits_on_ctrl_c(monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    with subprocess.Popen([sys.executable, "-c", LONG_SWEEP], stderr=subprocess.PIPE) as child:
        try:
            assert b"%|" in child.stderr.read(8)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=2 * PATIENCE)[1].endswith(b"KeyboardInterrupt\n")
        finally:
            child.kill()
    assert child.returncode == -signal.SIGINT


@pytest.mark.parametrize("show", [True, False])
def test_the_bar_moves_within_a_single_run(show, capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET", 0.01)
    monkeypatch.setattr(progress, "tqdm", functools.partial(progress.tqdm, disable=False))
    slow = em.ETD(chi=lambda t: time.sleep(0.1 * (t == 0)) or 1)
    em.sweep(WALK, slow, alpha=[0, 0.01], episodes=15, runs=1, progress=show)
    shown = {int(percent) for percent in re.findall(r"(\d+)%", capsys.readouterr().err)}
    assert len(shown - {0, 100}) >= 2 if show else not shown


def peak_memory(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_follows_the_size_of_the_result():
    study("prediction")
    runs, peak = peak_memory(lambda: study("prediction", episodes=200, runs=1000, n_jobs=2))
    assert peak < 2 * runs.nbytes


@pytest.mark.parametrize("terminal", [[], range(19_000, 20_000)])
def test_a_large_tangled_mdp_is_solved(terminal):
    random, states = np.random.default_rng(0), np.arange(20_000)  # far too slow to factor
    moves = states.repeat(5), random.integers(len(states), size=5 * len(states))
    P, R = sparse.csr_array((np.full(len(moves[0]), 0.2), moves)), random.normal(size=len(states))
    task = em.Prediction(em.MDP(P, R[None, :], states == 0, terminal), em.Tiles(2, 3), 0.9)
    going = ~np.isin(states, terminal)
    assert np.allclose(task.values, going * (P @ (R + 0.9 * task.values)), rtol=0, atol=1e-9)
    inflow = going * (task.visits @ P) + (states == 0) * bool(terminal)
    assert np.allclose(task.visits, inflow, rtol=0, atol=1e-11)
    # With λ = 1, TD's fixed point is the least-squares fit to the true values.
    root = np.sqrt(task.visits)
    fit = np.linalg.lstsq(root[:, None] * task.X, root * task.values)[0]
    assert np.allclose(task.X @ em.solve(task, em.TD(lam=1)).weights, task.X @ fit)


def test_memory_grows_no_faster_than_the_states():
    def walk(states):
        task = em.Prediction(em.random_walk(states), em.Tiles(5, states // 20), 0.95)
        return em.sweep(task, em.ETD(lam=0.5), alpha=0.001, steps=1000, every=100, runs=2)

    walk(100)
    small, large = (peak_memory(functools.partial(walk, states))[1] for states in (1000, 10_000))
    assert large < 12 * small
