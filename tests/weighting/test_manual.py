"""The examples of the manual's page on weights, run as they are printed."""

import re

import pytest
import torch

from lossbook.settings import ROOT

PAGE = (ROOT / "book" / "manual" / "weights.md").read_text(encoding="utf-8")
SCIKIT_LEARN, PYTORCH = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def test_the_scikit_learn_example(capsys):
    exec(SCIKIT_LEARN, {})
    plain, weighted = map(float, capsys.readouterr().out.split())
    assert weighted < 0.7 * plain


def test_the_torch_example():
    names = {}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        exec(PYTORCH, names)
    assert names["model"].weight[0].tolist() == pytest.approx([2, -1], abs=0.01)
    assert names["model"].bias.item() == pytest.approx(0, abs=0.01)
