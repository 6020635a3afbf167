"""The example of the manual's page on branches, run as it is printed."""

import numpy as np

from lossbook.settings import ROOT


def test_the_braking_example(capsys):
    page, names = (ROOT / "book/manual/branches.md").read_text(encoding="utf-8"), {}
    exec(page.split("```")[1].removeprefix("python"), names)
    np.testing.assert_allclose(names["model"].shares_, [0.7, 0.3], atol=0.03)
    np.testing.assert_allclose(names["model"].predict_branches([[80]]), [[32, 64]], atol=0.5)
    assert "[0 1]\nA feature seems to be missing" in capsys.readouterr().out
