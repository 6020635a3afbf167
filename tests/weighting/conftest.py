import numpy as np
import pytest

from lossbook import robust_weights


@pytest.fixture(params=range(3))
def rng(request):
    """A test that asks for it runs with three seeds."""
    return np.random.default_rng(request.param)


@pytest.fixture
def flagged():
    """From a table to the rows that lose over half their weight."""
    return lambda X, y: np.flatnonzero(robust_weights(X, y) < 0.5).tolist()


@pytest.fixture
def weather(rng):
    """Temperature, humidity and air pressure."""
    return np.column_stack([rng.uniform(15, 30, 200), rng.uniform(40, 80, 200), rng.normal(1010, 8, 200)])
