"""A sweep on a real scheduler and two worker processes, one of which is killed in the middle of a chunk."""

import os
import signal

import numpy as np
import pandas as pd
import pytest

from lossbook import losses
from lossbook.report import store
from lossbook.report.fingerprint import Fingerprint
from lossbook.settings import Settings
from lossbook.training.models import Polynomial
from lossbook.training.sweep import Arm, Problem, Schedule, sweep

distributed = pytest.importorskip("distributed")


def test_a_cluster_that_loses_a_worker_gives_the_local_result(tmp_path, monkeypatch):
    here, victim = os.getpid(), tmp_path / "victim"

    def observe(predictions):
        if os.getpid() != here:
            try:
                victim.touch(exist_ok=False)
            except FileExistsError:
                return predictions
            os.kill(os.getpid(), signal.SIGKILL)
        return predictions

    def compute():
        x = np.random.default_rng(0).random((2000, 1))
        problems = [Problem(seed, x, x**2, x[:5], observe=observe) for seed in range(3)]
        arms = [Arm(loss) for loss in (losses.squared, losses.absolute, losses.huber, losses.log_cosh)]
        result = sweep(Polynomial(2), problems, arms, Schedule("sgd", 20, [0.01, 0.1], [1, 2]))
        return {"fits": pd.DataFrame({"prediction": result.ravel()})}

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        for name, value in (
            Settings(str(tmp_path), scheduler=cluster.scheduler_address).as_environment().items()
        ):
            monkeypatch.setenv(name, value)
        remote = store.obtain("remote", Fingerprint(), compute, study=False).tables["fits"]
    assert victim.exists()
    pd.testing.assert_frame_equal(remote, compute()["fits"], check_exact=True)
