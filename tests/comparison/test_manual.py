import re

from lossbook.settings import ROOT


def test_the_manuals_example_runs():
    (code,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "book/manual/compare.md").read_text())
    scope = {}
    exec(code, scope)
    summary = scope["results"].summary()
    assert len(summary) == 8 and summary.mae.between(35, 55).all()  # least squares gets about 45
