"""A reader's own learner: however it runs, it does what its function does on NumPy arrays."""

import math
import types

import numpy as np
import pytest

import emphlib as em
from emphlib._engine import compiler
from emphlib._engine.interpreter import Memory
from emphlib._engine.native import code
from emphlib.algorithms import emphatic, step_sizes
from emphlib.runs.settings import Setting

RNG = np.random.default_rng(0)
WALK = em.Prediction(em.random_walk(), em.Tiles(5, 6), 0.9, RNG.random(102))
P = RNG.dirichlet(np.ones(12), (12, 3))
CHOICE = em.MDP(P, RNG.normal(size=(12, 3, 12)), np.eye(12)[0], [11])
TASKS = {  # between them, every way in which vectors are stored
    "few": WALK,
    "many": em.Prediction(WALK.env, em.Tiles(3, 40), 0.9, max_steps=90),
    "off-policy": em.Prediction(
        CHOICE, RNG.normal(size=(12, 5)), RNG.random(12), policy=RNG.dirichlet([9] * 3, 12),
        behavior=np.full((12, 3), 1 / 3), initial_weights=0.5,
    ),
    "ragged": em.Prediction(CHOICE, RNG.normal(size=(12, 70)) * (RNG.random((12, 70)) < 0.04), 0.9),
    "table": em.Control(CHOICE, em.Tiles(2, 12), 0.9, epsilon=0.3),
    "car": em.Control(em.mountain_car(), em.Tiles(3, 5), 0.9, max_steps=80),
}  # fmt: skip
LEVEL = 1.0


@em.learner
def etd_beta(
    w, z, memory, x, reward, x_next, alpha, gamma, gamma_next, lam, rho, interest, beta=0.5
):
    delta = reward + gamma_next * (w @ x_next) - w @ x
    F = interest + beta * memory.F
    M = lam * interest + (1 - lam) * F
    z *= rho * gamma * lam
    z += rho * M * x
    w += alpha * delta * z
    memory.F = rho * F
    return {"delta": delta, "F": F}


def error(w, x, reward, x_next, gamma_next):
    return reward + gamma_next * np.dot(w, x_next) - x.dot(w)


@em.learner
def branching(w, z, x, reward, x_next, alpha, gamma, gamma_next, lam, t, step, episode):
    delta = error(w, x, reward, x_next, gamma_next)
    if abs(delta) > 0.3:
        z[:] = gamma * lam * z + x
    elif t % 3 == 0:
        z.fill(0)
    else:
        z[x != 0] = 1
    w += alpha * max(-0.5, min(delta, 0.5)) * z / math.sqrt(1 + step / 50 + episode)


@em.learner
def two_vectors(w, h, z, x, reward, x_next, alpha, gamma, gamma_next, lam, lam_next, pi, mu):
    delta = error(w, x, reward, x_next, gamma_next)
    z[:] = min(pi / mu, 1.5) * (gamma * lam * z + x)
    change = delta * z - gamma_next * (1 - lam_next) * (z @ h) * x_next
    h += alpha * (delta * z - (h @ x) * x)
    w += alpha * change


@em.learner
def residual(w, x, reward, x_next, alpha, gamma_next, lam):
    difference = x - gamma_next * x_next
    w += alpha * (reward - w @ difference) * difference


@em.learner
def adam(w, lasting, x, reward, x_next, alpha, gamma_next, step, lam):
    g = error(w, x, reward, x_next, gamma_next) * x
    lasting.m = lam * lasting.m + (1 - lam) * g
    lasting.v = 0.99 * lasting.v + 0.01 * g**2
    w += alpha * lasting.m / (np.sqrt(lasting.v / (1 - 0.99 ** (step + 1))) + 1e-3)
    w -= 1e-3 * np.sign(w) * np.linalg.norm(w) / len(w)


@em.learner
def two_traces(w, z, memory, x, reward, x_next, alpha, gamma, gamma_next, lam):
    delta = error(w, x, reward, x_next, gamma_next)
    memory.slow = gamma * memory.slow + np.abs(x)
    z *= lam
    z += x
    w += np.clip(alpha * np.tanh(delta) * (z + 0.1 * memory.slow), -0.01, 0.01)


@em.learner
def followers(w, h, z, x, reward, x_next, alpha, gamma_next, lam):
    delta = error(w, x, reward, x_next, gamma_next)
    h += alpha * (reward - h @ x) * z
    z *= lam * math.exp(-(float(delta) ** 2))
    w -= alpha * (h @ x - delta) * (z + x) / 2
    z += x


@em.learner
def lagging(w, lagged, x, rewards, x_n, gamma_n, rho_n, alpha, n=3):
    delta = rewards + gamma_n * (w @ x_n) - w @ x
    w += alpha * rho_n * (delta + 0.7 * lagged.delta) * x / n
    lagged.delta = delta


METHODS = [etd_beta, branching, two_vectors, residual, adam, two_traces, followers, lagging]


def driven(task, learner, episodes, alpha):
    agent = em.Agent(task, learner, alpha=alpha)
    for episode in episodes:
        S, A, last = episode.states, [*episode.actions, None], len(episode.rewards) - 1
        agent.start(S[0], A[0])
        for t, reward in enumerate(episode.rewards):
            ended = t == last and episode.terminated
            agent.step(reward, S[t + 1], ended, t == last and not ended, A[t + 1])
    return agent


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.__name__)
def test_compiled_code_does_what_the_function_does_on_arrays(method, name):
    task, learner = TASKS[name], method() if method is lagging else method(lam=0.7)
    assert Setting(task.tables, learner).traced()
    runs = em.sweep(task, learner, alpha=[0.001, 0.01], episodes=3, runs=2)
    episodes = em.sample(task, learner, alpha=0.01, episodes=3, run=1)
    expected = driven(task, learner, episodes, 0.01).weights
    assert np.ptp(expected) > 1e-4
    np.testing.assert_allclose(runs.weights[0, 1, 1], expected, rtol=1e-8, atol=1e-12)
    if name in ("few", "many"):  # a lane is a run of its own, to the last bit
        alone = em.sweep(task, learner, alpha=0.01, episodes=3, runs=2)
        assert np.array_equal(alone.weights[0, 0], runs.weights[0, 1])


@pytest.mark.parametrize("name", ["many", "off-policy", "car"])
@pytest.mark.parametrize(
    "settings",
    [{"lam": 0.8, "chi": "auto"}, {"n": 4, "chi": "count"}, {"n": math.inf}, {"beta": 0.3}],
    ids=str,
)
def test_the_built_in_learners_run_in_an_agent_too(settings, name):
    task = TASKS[name]
    learner = (em.EmphaticSarsa if name == "car" else em.ETD)(**settings)
    runs = em.sweep(task, learner, alpha=0.003, episodes=3, runs=1)
    episodes = em.sample(task, learner, alpha=0.003, episodes=3)
    expected = driven(task, learner, episodes, 0.003).weights
    np.testing.assert_allclose(runs.weights[0, 0, 0], expected, rtol=1e-8, atol=1e-12)


def test_an_agent_that_acts_learns_to_leave_the_valley():
    car = em.mountain_car()
    agent = em.Agent(em.Control(car, em.Tiles(5, 6)), em.Sarsa(lam=0.8), alpha=0.05)
    lengths = []
    for _ in range(15):
        state, lengths = np.array([-0.5, 0]), [*lengths, 0]
        action = agent.start(state)
        while action is not None:
            state, reward, ended = car.step(state, action)
            action, lengths[-1] = agent.step(reward, state, ended), lengths[-1] + 1
    assert min(lengths[-4:]) < 250 < lengths[0] / 2
    with pytest.raises(ValueError, match="call start"):
        agent.step(-1, state)


def weights(learner, task=WALK, **more):
    return em.sweep(
        task, learner, **{"alpha": [0.002, 0.01], "episodes": 2, "runs": 2} | more
    ).weights


def test_her_copy_of_etd_is_the_librarys():
    assert np.array_equal(weights(em.learner(emphatic.etd)(lam=0.4)), weights(em.ETD(lam=0.4)))


def test_code_that_cannot_be_compiled_runs_in_python_at_every_step(capsys):
    seen = []

    @em.learner
    def noting(w, x, reward, x_next, alpha, gamma_next):
        delta = error(w, x, reward, x_next, gamma_next)
        seen.append(delta)
        w[np.flatnonzero(x)] += alpha * delta

    @em.learner
    def printing(w, x, reward, x_next, alpha, gamma_next, step):
        if step == 5:
            print("five")
        w += alpha * error(w, x, reward, x_next, gamma_next) * x

    np.testing.assert_allclose(weights(noting()), weights(em.TD()), atol=1e-14)
    steps = sum(len(e.rewards) for run in (0, 1) for e in em.sample(WALK, episodes=2, run=run))
    assert len(seen) == 2 * steps and all(isinstance(delta, float) for delta in seen)
    np.testing.assert_allclose(weights(printing()), weights(em.TD()), atol=1e-14)
    assert capsys.readouterr().out == "five\n" * 4


def test_a_helper_in_a_module_is_compiled_and_a_change_to_a_module_is_not():
    @em.learner
    def reads(w, x, t):
        w += step_sizes.trace_bound(1, 0.5, t) * where(x > 0, 1e-3, 0)

    @em.learner
    def counts(w):
        module.calls += 1

    module, where = types.ModuleType("hers"), np.where
    module.calls = 0
    assert Setting(WALK.tables, reads()).traced()
    em.sweep(WALK, counts(), steps=7, runs=1)
    assert module.calls == 7


@em.learner
def aliases(w, memory, x):
    before = memory.e
    memory.e += x
    w += 0.01 * before


@em.learner
def starts_itself(w, lasting, x):
    if np.isscalar(lasting.v):
        lasting.v = np.ones_like(x)
    lasting.v += x
    w += x / lasting.v


@em.learner
def flags(w, memory, x):
    w += (memory.started is True) * x + (memory.a + memory.b) * x
    memory.started, memory.a, memory.b = True, x @ x > 0, x @ x > 1


ONE_STEP = em.Prediction(em.MDP([[0, 1], [0, 1]], 0, [1, 0], [1]), [[0, 2, 3], [0, 0, 0]], 1)


def written_into(e, x):
    e[x > 0] = 1.5
    return e


def recalled(memory, value):
    memory.kept = value
    return memory.kept


@pytest.mark.parametrize(
    "formula",
    [
        "written_into(np.where(x > 0, 3, 0), x)",
        "written_into(x > 0, x)",
        "written_into(np.zeros_like(x > 0), x)",
        "written_into((t * (x > 0)).copy(), x)",
        "written_into((2 * (x > 0)).clip(None, (x > 0).sum() // 2), x)",
        "(x > 0) * (x > 2) + (x > 0)",
        "abs(x > 0) + np.maximum(x > 0, x > 2)",
        "np.where(x > 2, x > 0, False) + (x > 0)",
        "(x > 0) @ (x > 0) * x",
        "(x > 0).dot(x > 0) * x",
        "np.exp(x > 0)",
        "~(t > 0) * x",
        "(x > 0) - (x > 2)",
        "~recalled(memory, x @ x > 0) * x",
    ],
)
def test_booleans_and_whole_numbers_behave_as_in_numpy(formula):
    function = eval(f"lambda x, t, memory: {formula}")

    @em.learner
    def method(w, x, t, memory):
        w += function(x, t, memory)

    try:
        expected = function(ONE_STEP.X[0], 0, Memory())
    except TypeError:
        with pytest.raises(TypeError):
            weights(method(), ONE_STEP, episodes=1)
    else:
        assert np.array_equal(weights(method(), ONE_STEP, episodes=1)[0, 0, 0], expected)


def test_masks_and_floats_made_from_them_can_be_changed_in_compiled_code():
    @em.learner
    def masks(w, lasting, x, x_next, t):
        both, halves, lasting.seen = x > 0, 1.0 * (x > 0), x > 0
        both &= x_next > 0
        halves += 0.5
        lasting.seen *= 0.5
        w += both * halves * lasting.seen * (int(w @ x > 1) + float(t > 2) + math.sqrt(t))

    assert Setting(WALK.tables, masks()).traced()
    expected = driven(WALK, masks(), em.sample(WALK, episodes=2), None).weights
    assert np.array_equal(weights(masks())[0, 0, 0], expected)


@pytest.mark.parametrize("method", [aliases, starts_itself, flags])
def test_what_symbols_would_get_wrong_is_left_to_python(method):
    expected = driven(WALK, method(), em.sample(WALK, episodes=2), None).weights
    assert np.array_equal(em.sweep(WALK, method(), episodes=2, runs=1).weights[0, 0, 0], expected)


def test_a_learner_without_alpha_has_no_best_one():
    learners = {"count": em.ETD(chi="count"), "TD": em.TD()}
    runs = em.sweep(WALK, learners, alpha=[1e-4, 0.03, 1], episodes=5, runs=4)
    assert np.array_equal(em.best_alpha(runs).alpha, [np.nan, 0.03], equal_nan=True)


def test_random_numbers_are_drawn_at_every_step():
    @em.learner
    def noisy(w, step):
        return {"noise": np.random.default_rng().random()}

    noise = em.replay(WALK, noisy(), em.sample(WALK, episodes=2)).noise
    assert len(np.unique(noise)) == len(noise) > 2


def test_a_changed_variable_is_seen_and_nothing_is_compiled_again(monkeypatch):
    @em.learner
    def scaled(w, x, reward, x_next, alpha, gamma_next):
        w += LEVEL * alpha * error(w, x, reward, x_next, gamma_next) * x

    expected = {level: weights(em.TD(), alpha=[level * 0.002, level * 0.01]) for level in (0.5, 4)}
    monkeypatch.setitem(globals(), "LEVEL", 3.0)
    weights(scaled())
    monkeypatch.setattr(code.Library, "__init__", None)
    for level in (0.5, 4):
        monkeypatch.setitem(globals(), "LEVEL", level)
        np.testing.assert_allclose(weights(scaled()), expected[level], atol=1e-14)


def test_several_settings_are_swept_at_once_and_lists_may_differ():
    learners = {"mine": etd_beta(lam=[0, 0.5], beta=[0.2, 0.9]), "ETD": em.ETD(lam=[0.5, 0.8])}
    runs = em.sweep(WALK, learners, alpha=[0.002, 0.01], episodes=2, runs=2)
    assert runs.rmsve.dims == ("learner", "lam", "beta", "alpha", "run", "episode")
    mine, etd = (runs.weights.sel(learner=name) for name in learners)
    assert np.array_equal(mine.sel(lam=0, beta=0.2), weights(etd_beta(beta=0.2))[0])
    assert np.array_equal(mine.sel(lam=0.5, beta=0.9), etd.sel(lam=0.5, beta=0.2))  # β = γ
    assert np.array_equal(runs.ran.sel(learner="mine", beta=0.2), [True, True, False])


def test_replay_keeps_what_she_returns():
    episodes = em.sample(WALK, episodes=2)
    mine = em.replay(WALK, etd_beta(lam=0.3, beta=0.9), episodes, alpha=0.01)
    ours = em.replay(WALK, em.ETD(lam=0.3), episodes, alpha=0.01)
    assert mine.equals(ours[["interest", "delta", "followon", "weights"]])


@pytest.mark.parametrize("count", ["step", "episode", "t"])
@pytest.mark.parametrize("method", [em.TD, etd_beta])
def test_a_schedule_multiplies_the_step_size(method, count):
    schedule = {
        "step": lambda step, tau: tau / (tau + step),
        "episode": lambda episode, tau=1: tau / (tau + episode),
        "t": lambda t, tau: {t: tau / (tau + t)}[t],  # runs in Python
    }[count]
    episodes = em.sample(WALK, episodes=3)
    log = em.replay(WALK, method(schedule=schedule, tau=7), episodes, alpha=0.01)
    states = np.concatenate([episode.states[:-1] for episode in episodes])
    counts = {"step": log.time, "episode": log.episode - 1, "t": log.t}[count].values
    M = 1 if method is em.TD else log.followon.values
    steps = 0.01 * 7 / (7 + counts) * M * log.delta.values
    np.testing.assert_allclose(
        log.weights, np.cumsum(steps[:, None] * WALK.X[states], 0), atol=1e-14
    )
    swept = em.sweep(WALK, method(schedule=schedule, tau=[1, 7]), alpha=0.01, episodes=3, runs=1)
    assert np.array_equal(swept.weights.sel(tau=7).squeeze(), log.weights[-1])


@pytest.mark.parametrize("epsilon", [lambda episode: episode < 300, lambda step: step < 300])
def test_a_schedule_for_epsilon(epsilon):
    bandit = em.MDP(np.tile([0.0, 1.0], (2, 2, 1)), 0, [1, 0], [1])
    task = em.Control(bandit, [[1], [0]], epsilon=epsilon, initial_weights=[[1], [0]])
    actions = [e.actions[0] for e in em.sample(task, em.Sarsa(), alpha=0, episodes=400)]
    assert 120 < sum(actions[:300]) < 180 and not any(actions[300:])


def rebinds(w, z, x, gamma):
    z = gamma * z + x
    w += z


def forgets(w, memory, x):
    F = 1 + memory.f
    memory.F = F


def mixes(w, x, rewards, gamma_next):
    pass


def has_no_weights(weights, x):
    pass


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (rebinds, r"write z\[:\] = .*line \d+: z = gamma \* z \+ x"),
        (forgets, r"memory.f is read but never set.*line \d+: F = 1"),
        (mixes, "gamma_next is of one step"),
        (lambda w, step=0.5: None, "its default would be ignored"),
        (has_no_weights, "needs the parameter w"),
    ],
)
def test_a_silent_mistake_is_refused_with_its_line(function, message):
    with pytest.raises(TypeError, match=message):
        em.learner(function)


@pytest.mark.parametrize("at", [0, 60])
def test_an_error_names_her_line(at):
    @em.learner
    def divides(w, x, step):
        w += 1 / (step - at) * x

    @em.learner
    def misspells(w, x, step):
        if step == at:
            w += detla * x  # noqa: F821

    with pytest.raises(ZeroDivisionError, match=r"divides, line \d+: w \+= 1 /"):
        weights(divides(), episodes=5)
    with pytest.raises(NameError, match=r"detla.*misspells, line \d+: w \+= detla"):
        weights(misspells(), episodes=5)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: em.learner(lambda w, gama: None)(), "did you mean gamma"),
        (lambda: etd_beta(betta=1), "no setting 'betta', only lam, beta"),
        (lambda: etd_beta(alpha=0.1), "given to sweep"),
        (lambda: weights(etd_beta), "such as etd_beta"),
        (lambda: weights(emphatic.etd), "put @em.learner above it"),
        (lambda: weights(em.learner(lambda w, x: w + x)()), "must change w in place"),
        (lambda: weights(em.TD(), alpha=None), "alpha must be given"),
        (lambda: weights(em.TD(), alpha=lambda step: 1), "as its schedule"),
        (lambda: em.solve(WALK, etd_beta()), "solve knows only TD and ETD"),
        (lambda: type("Mine", (em.ETD,), {}), "under @em.learner"),
    ],
)
def test_a_mistake_is_explained(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()


def test_a_full_disk_under_the_cache_does_not_stop_a_run(monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(compiler.FunctionCache, "save_overload", full)
    assert compiler.entry_point(lambda x: x + 1, "a test")(1) == 2
