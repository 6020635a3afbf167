from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from lossbook import losses
from lossbook.experiments.speed_peers import plain_loop, vmap_ensemble
from lossbook.training import sweep as sweep_module
from lossbook.training.models import MLP, Linear, Polynomial
from lossbook.training.recurrent import LSTM, RNN
from lossbook.training.sweep import Arm, Problem, Schedule, sweep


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
def test_any_batch_size_and_slab(batch, monkeypatch):
    monkeypatch.setattr(sweep_module, "_SLAB_ROWS", 8)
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
    sizes, train = [], sweep_module._train
    monkeypatch.setattr(Linear, "capacity", 4)
    monkeypatch.setattr(sweep_module, "_train", lambda *args: sizes.append(len(args[1])) or train(*args))
    np.testing.assert_allclose(
        sweep(Linear(), problems, [Arm(losses.squared)], schedule, torch.float64), whole
    )
    assert sizes == [2] * 10


def test_global_state_is_neither_used_nor_changed():
    arguments = MLP((4, 4)), [make_problem(0)], [Arm(losses.huber)], Schedule("adam", 5, [0.01], [0.4, 2])
    with torch.random.fork_rng():
        torch.manual_seed(1)
        state, threads = torch.get_rng_state(), torch.get_num_threads()
        first = sweep(*arguments)
        assert torch.equal(state, torch.get_rng_state()) and threads == torch.get_num_threads()
        torch.manual_seed(2)
        np.testing.assert_array_equal(first, sweep(*arguments))


@pytest.mark.parametrize("grad_inside", [True, False])
@pytest.mark.parametrize(
    ("model", "schedule"),
    [(Polynomial(2), Schedule("sgd", 5, [0.01, 0.1], [2])), (MLP((4, 4)), Schedule("adam", 5, [0.01], [2]))],
)
def test_the_benchmarks_vmap_rival_does_the_same_work(model, schedule, grad_inside):
    arguments = model, [make_problem(0), make_problem(1)], [Arm(losses.squared, "w")] * 2, schedule
    np.testing.assert_allclose(
        vmap_ensemble(*arguments, grad_inside), sweep(*arguments)[:, :, :, 0], atol=1e-5
    )


def test_polynomials_hold_powers_or_all_monomials():
    assert sorted(Polynomial(2).prepare(np.array([[2.0, 3.0]]))[0]) == [1, 2, 3, 4, 9]
    assert sorted(Polynomial(2, cross_terms=True).prepare(np.array([[2.0, 3.0]]))[0]) == [1, 2, 3, 4, 6, 9]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"epochs": [2, 1]}, "ascend"), ({"rates": []}, "positive"), ({"optimizer": "rms"}, "'rms'")],
)
def test_bad_schedules_are_named(change, message):
    schedule = replace(Schedule("sgd", 5, [0.1], [1]), **change)
    with pytest.raises(ValueError, match=message):
        sweep(Linear(), [make_problem(0)], [Arm(losses.squared)], schedule)


def test_seeds_must_have_equal_shapes():
    with pytest.raises(ValueError, match="seed 1"):
        problems = [make_problem(0), make_problem(1, rows=9)]
        sweep(Linear(), problems, [Arm(losses.squared)], Schedule("sgd", 5, [0.1], [1]))
