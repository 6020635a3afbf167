import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from joblib import parallel_config
from torch import nn

from lossbook import losses
from lossbook.report.notebooks import borrow
from lossbook.training import sweep as sweep_module
from lossbook.training.models import MLP, Linear, Model, Polynomial
from lossbook.training.modules import Modules, build
from lossbook.training.recurrent import LSTM, RNN
from lossbook.training.sweep import Arm, Problem, Schedule, sweep, trained

plain_loop = borrow("beyond/speed").plain_loop


def make_problem(seed, shape=(3,), outputs=2, rows=23):
    rng = np.random.default_rng(seed)
    x, probe = rng.uniform(size=(rows, *shape)), rng.uniform(size=(70, *shape))
    return Problem(seed, x, rng.uniform(size=(rows, outputs)), probe, {"w": rng.uniform(0, 3, rows)})


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adam-cosine"])
@pytest.mark.parametrize(
    "model",
    [Linear(), Polynomial(3), MLP((5, 4)), RNN(4), RNN(4, 2), LSTM(4), LSTM(4, 2), LSTM(3, 3)],
    ids=repr,
)
def test_each_replica_follows_its_torch_twin(model, optimizer):
    shape = (4, 3) if isinstance(model, LSTM | RNN) else (3,)
    problems = [make_problem(seed, shape) for seed in (0, 1)]
    arms = [Arm(losses.squared), Arm(losses.binary_cross_entropy, "w"), Arm(losses.squared, "w")]
    schedule = Schedule(optimizer, batch=10, rates=[0.01, 0.1], epochs=[1, 2])
    result = sweep(model, problems, arms, schedule, torch.float64)
    for p, a, r in [(0, 0, 0), (1, 1, 1), (1, 2, 0), (0, 2, 1)]:
        expected = plain_loop(model, problems[p], arms[a], schedule, schedule.rates[r], torch.float64)
        np.testing.assert_allclose(result[p, a, r], expected, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("batch", [1, 7, 23, 100])
def test_any_batch_size(batch):
    problem, arm = make_problem(0, outputs=1), Arm(partial(losses.log_cosh, scale=0.1), "w")
    schedule = Schedule("sgd", batch, [0.05], [3])
    result = sweep(Polynomial(2), [problem], [arm], schedule, torch.float64)
    np.testing.assert_allclose(
        result[0, 0, 0], plain_loop(Polynomial(2), problem, arm, schedule, 0.05, torch.float64)
    )


@pytest.mark.parametrize("model", [Linear(), MLP((4, 4))], ids=repr)
def test_a_diverging_replica_harms_no_other(model):
    problems, arms = [make_problem(0)], [Arm(losses.quartic)]
    both = sweep(model, problems, arms, Schedule("sgd", 5, [0.01, 1e6], [3]), torch.float64)
    alone = sweep(model, problems, arms, Schedule("sgd", 5, [0.01], [3]), torch.float64)
    assert not np.isfinite(both[0, 0, 1]).any()
    np.testing.assert_allclose(both[:, :, :1], alone)


def test_more_seeds_make_more_chunks_not_larger_ones(monkeypatch):
    problems, schedule = [make_problem(seed) for seed in range(20)], Schedule("sgd", 5, [0.01, 0.1], [1])
    whole = sweep(Linear(), problems, [Arm(losses.squared)], schedule, torch.float64)
    monkeypatch.setattr(Linear, "capacity", 4)
    arguments = Linear(), problems, [Arm(losses.squared)], schedule, torch.float64
    np.testing.assert_allclose(sweep(*arguments), whole)
    assert [len(chunk.problems) for chunk in sweep_module._chunks(*arguments)] == [2] * 10


def test_global_state_is_neither_used_nor_changed():
    arguments = MLP((4, 4)), [make_problem(0)], [Arm(losses.huber)], Schedule("adam", 5, [0.01], [0.4, 2])
    with torch.random.fork_rng():
        torch.manual_seed(1)
        state, threads = torch.get_rng_state(), torch.get_num_threads()
        first = sweep(*arguments)
        assert torch.equal(state, torch.get_rng_state()) and threads == torch.get_num_threads()
        torch.manual_seed(2)
        np.testing.assert_array_equal(first, sweep(*arguments))


def test_polynomials_hold_powers_or_all_monomials():
    assert sorted(Polynomial(2).prepare(np.array([[2.0, 3.0]]))[0]) == [1, 2, 3, 4, 9]
    assert sorted(Polynomial(2, cross_terms=True).prepare(np.array([[2.0, 3.0]]))[0]) == [1, 2, 3, 4, 6, 9]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"epochs": [2, 1]}, "ascend"), ({"rates": []}, "positive"), ({"optimizer": "rms"}, "'rms'")],
)
def test_bad_schedules_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        replace(Schedule("sgd", 5, [0.1], [1]), **change)


def test_seeds_must_have_equal_shapes():
    with pytest.raises(ValueError, match="seed 1"):
        problems = [make_problem(0), make_problem(1, rows=9)]
        sweep(Linear(), problems, [Arm(losses.squared)], Schedule("sgd", 5, [0.1], [1]))


class Recurrent(nn.Module):
    """vmap has no rule for nn.LSTM."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.core, self.head = nn.LSTM(1, 3, batch_first=True), nn.Linear(3, outputs)

    def forward(self, x):
        return self.head(self.core(x[..., None])[0][:, -1])


class Odd(nn.Module):
    """Random features that are no buffer, a buffer that is replaced, a frozen and an unused parameter."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.mix, self.head = torch.randn(inputs, 4), nn.Linear(4, outputs)
        self.frozen, self.unused = nn.Parameter(torch.randn(4), False), nn.Parameter(torch.ones(1))
        self.register_buffer("centre", torch.zeros(4))

    def forward(self, x):
        x = x @ self.mix.to(x) + self.frozen
        if self.training:
            self.centre = (self.centre + x.mean(0)) / 2
        return self.head(x - self.centre)


def with_layer(layer):
    return lambda i, o: nn.Sequential(nn.Linear(i, 5, bias=False), layer(), nn.Tanh(), nn.LazyLinear(o))


MODULES = {
    "plain": with_layer(nn.Identity),
    "batch norm": with_layer(partial(nn.BatchNorm1d, 5)),
    "dropout": with_layer(partial(nn.Dropout, 0.3)),
    "lstm": Recurrent,
    "odd": Odd,
}
ARMS = [Arm(losses.squared), Arm(losses.huber, "w"), Arm(losses.squared, "w")]


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("name", MODULES)
def test_a_users_module_trains_as_in_a_plain_loop(name, optimizer):
    problems, schedule = [make_problem(0), make_problem(1)], Schedule(optimizer, 10, [0.01, 0.1], [1, 2])
    state = torch.get_rng_state()
    result = sweep(MODULES[name], problems, ARMS, schedule, torch.float64)
    assert torch.equal(state, torch.get_rng_state())
    for p, a, r in [(0, 0, 0), (1, 1, 1), (1, 2, 0)]:
        expected = plain_loop(MODULES[name], problems[p], ARMS[a], schedule, schedule.rates[r], torch.float64)
        np.testing.assert_allclose(result[p, a, r], expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(("name", "calls"), [("plain", 1), ("batch norm", 1), ("dropout", 2), ("odd", 6)])
def test_modules_run_together_where_they_can(name, calls):
    x = torch.linspace(0, 1, 48).view(2, 8, 3)
    built = [build(MODULES[name], seed, x[0], 2) for seed in (0, 1)]
    assert len(Modules.fastest(built, 3, x).groups) == calls


@pytest.mark.parametrize(
    "model", [Linear(), Polynomial(3, True), MLP([4]), RNN(3), LSTM(3, 2), *MODULES.values()]
)
def test_trained_returns_the_fit_that_was_observed(model):
    problems = [make_problem(seed, (4, 3) if isinstance(model, LSTM | RNN) else (3,)) for seed in (0, 1)]
    arguments = model, problems, ARMS, Schedule("adam-cosine", 10, [0.01, 0.1], [1, 2])
    state = torch.get_rng_state()
    module = trained(*arguments, problem=1, arm=2, rate=-1, checkpoint=0)
    assert not module.training and torch.equal(state, torch.get_rng_state())
    if isinstance(model, Model):
        module = pickle.loads(pickle.dumps(module))
    predicted = module(torch.tensor(problems[1].probe, dtype=torch.float32)).detach()
    np.testing.assert_allclose(predicted, sweep(*arguments)[1, 2, 1, 0], atol=1e-5)


def test_one_target_may_come_without_its_axis():
    arguments = [make_problem(0, outputs=1)], ARMS, Schedule("sgd", 10, [0.1], [1])

    def flat(inputs, outputs):
        return nn.Sequential(nn.Linear(inputs, 1), nn.Flatten(0))

    np.testing.assert_array_equal(sweep(flat, *arguments), sweep(nn.Linear, *arguments))
    assert trained(flat, *arguments, problem=0, arm=0, rate=0, checkpoint=0)(torch.ones(7, 3)).shape == (7, 1)


@pytest.mark.parametrize("model", [MLP(4), MODULES["dropout"]])
@pytest.mark.parametrize(("jobs", "epochs", "calls"), [(1, 4, 20), (1, 0.01, 2), (2, 4, 2)])
def test_progress_sums_to_one_and_workers_change_nothing(model, jobs, epochs, calls):
    arguments = model, [make_problem(0)], ARMS, Schedule("sgd", 5, [0.1], [epochs])
    shares = []
    with parallel_config("threading", n_jobs=jobs):
        result = sweep(*arguments, progress=shares.append)
    assert sum(shares) == pytest.approx(1) and len(shares) >= calls
    np.testing.assert_array_equal(result, sweep(*arguments))


@pytest.mark.parametrize(
    ("model", "loss", "message"),
    [
        (nn.Linear(3, 2), losses.squared, "function that makes a new module"),
        (MLP, losses.squared, "call it"),
        (LSTM(), losses.squared, "rows, steps, features"),
        (lambda i, o: None, losses.squared, "returned None"),
        (lambda i, o: nn.Linear(i, 1), losses.squared, r"\(8, 2\).*returned \(8, 1\)"),
        (lambda i, o: nn.LSTM(i, o), losses.squared, "returned tuple"),
        (MODULES["batch norm"], losses.squared, "at least 2 rows"),
        (Linear(), nn.MSELoss(), "takes a mean or a sum"),
        (Linear(), nn.MSELoss, r"such as torch.nn.MSELoss\(reduction='none'\)"),
        (Linear(), nn.BCELoss(reduction="none"), "predictions of any size"),
        (Linear(), lambda p, y: (p - y) ** 2 / y.mean(), "mixes the rows"),
        (Linear(), lambda p, y: (p > y).float(), "differentiable"),
        (Linear(), lambda p, y: (p - y).sign(), "zero everywhere"),
        (Linear(), lambda p, y: np.abs(p.numpy() - y.numpy()), "differentiable"),
    ],
)
def test_bad_models_and_losses_are_named(model, loss, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sweep(model, [make_problem(0)], [Arm(loss)], Schedule("sgd", 1, [0.1], [1]))


@pytest.mark.parametrize(
    ("kind", "arguments", "name"),
    [
        (Polynomial, [0], "degree"),
        (MLP, [0], "hidden"),
        (MLP, [(4, 2.5)], "width"),
        (LSTM, [3, 0], "layers"),
    ],
)
def test_models_check_their_arguments(kind, arguments, name):
    with pytest.raises(ValueError, match=name):
        kind(*arguments)


def test_one_width_is_one_layer():
    assert MLP(8) == MLP([8]) == MLP((8,))


class ThroughNumpy(torch.autograd.Function):
    @staticmethod
    def forward(context, error):
        context.slope = torch.from_numpy(np.tanh(error.detach().numpy()))
        return error.cosh().log()

    @staticmethod
    def backward(context, slope):
        return slope * context.slope


def piecewise(prediction, target):
    error = prediction - target
    loss = error.abs()
    loss[error > 0] = error[error > 0] ** 2
    return loss


def summed_in_place(prediction, target):
    total = torch.ones(prediction.shape, dtype=prediction.dtype)
    total += target
    return total * (prediction - target) ** 2


#: Each with whether it can be replayed.
LOSSES = {
    "absolute": (losses.absolute, True),
    "huber": (partial(losses.huber, delta=0.2), True),
    "quartic": (losses.quartic, True),
    "log-cosh": (partial(losses.log_cosh, scale=0.02), True),
    "cross-entropy": (losses.binary_cross_entropy, True),
    "cauchy": (lambda p, y: torch.log1p(((p - y) / 0.3) ** 2), True),
    "pinball": (lambda p, y: torch.maximum(0.9 * (y - p), 0.1 * (p - y)), True),
    "tukey": (lambda p, y: torch.where((p - y).abs() < 0.7, 1 - (1 - 2 * (p - y) ** 2) ** 3, 1.0), True),
    "power 1": (lambda p, y: (p - y).abs() ** 1, True),
    "module": (nn.SmoothL1Loss(reduction="none", beta=0.1), True),
    "per target": (lambda p, y: (p - y) ** 2 * torch.tensor([1.0, 5.0], dtype=torch.float64), True),
    "branching": (lambda p, y: (p - y) ** 2 if p.isfinite().all() else p * 0, False),
    "numpy": (lambda p, y: ThroughNumpy.apply(p - y), False),
    "masked": (piecewise, False),
    "in place": (summed_in_place, False),
}


@pytest.mark.parametrize("model", [Linear(), MLP(4)], ids=repr)
@pytest.mark.parametrize("name", LOSSES)
def test_any_loss_trains_as_under_autograd(name, model):
    loss, replayed = LOSSES[name]
    assert sweep_module._can_replay(loss, 2) == replayed
    problem, arm, schedule = make_problem(0), Arm(loss, "w"), Schedule("sgd", 5, [0.01, 0.03], [2])
    expected = plain_loop(model, problem, arm, schedule, 0.03)
    np.testing.assert_allclose(sweep(model, [problem], [arm], schedule)[0, 0, 1], expected, atol=1e-5)


def test_a_replayed_loss_runs_in_python_only_at_the_start():
    def calls(epochs):
        seen = []
        arm = Arm(lambda p, y: seen.append(p.shape == y.shape) or (p - y) ** 2)
        sweep(LSTM(2), [make_problem(0, (4, 3))], [arm], Schedule("adam", 5, [0.01], [epochs]))
        assert all(seen)
        return len(seen)

    assert calls(1) == calls(10)


@pytest.mark.parametrize("model", [Polynomial(2), MLP((40, 40)), LSTM(10)], ids=repr)
def test_wide_stacks_take_other_kernels_to_the_same_result(model):
    problems = [make_problem(seed, (2, 3) if isinstance(model, LSTM) else (3,)) for seed in range(4)]
    arm, schedule = Arm(losses.log_cosh, "w"), Schedule("sgd", 16, np.linspace(0.01, 0.1, 45).tolist(), [3])
    expected = plain_loop(model, problems[3], arm, schedule, 0.1, torch.float64)
    np.testing.assert_allclose(sweep(model, problems, [arm], schedule, torch.float64)[3, 0, -1], expected)
