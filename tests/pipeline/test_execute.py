import pytest

from lossbook.pipeline import Failure
from lossbook.pipeline.execute import execute

pytestmark = pytest.mark.usefixtures("_warm")


def test_parameters_and_environment_reach_the_kernel_as_they_are(tmp_path):
    source = tmp_path / "echo.py"
    source.write_text(
        '# %% tags=["parameters"]\ntext = ""\npair = ()\n\n'
        '# %%\nimport os\nprint(repr((text, pair, os.environ["WORDS"])))\n'
    )
    text = "a\"b'\\n\n{pm} ${HOME} λ"
    notebook = execute(source, {"text": text, "pair": (1, 2.5)}, {"WORDS": text})
    assert notebook.cells[-1].outputs[0].text.strip() == repr((text, (1, 2.5), text))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("%no_such_magic", "code cell 2: UsageError: Line magic function `%no_such_magic` not found"),
        ("raise SystemExit('no rows')", "code cell 2: SystemExit: no rows"),
    ],
)
def test_a_cell_that_leaves_no_traceback_still_names_its_cause(tmp_path, code, cause):
    source = tmp_path / "bad.py"
    source.write_text(f"# %%\nfine = 1\n\n# %%\n{code}\n")
    with pytest.raises(Failure, match=cause):
        execute(source, {})


def test_a_kernel_has_one_thread_draws_inline_and_shares_nothing_with_the_last(tmp_path):
    source = tmp_path / "state.py"
    source.write_text(
        "# %%\nimport os, numpy, threadpoolctl, matplotlib.pyplot as plt\n"
        "assert {pool['num_threads'] for pool in threadpoolctl.threadpool_info()} == {1}\n"
        "assert not hasattr(numpy, 'mark') and 'MARK' not in os.environ\n"
        "numpy.mark = os.environ['MARK'] = 'set'\nplt.plot([0, 1]);\n"
    )
    for _ in range(2):
        assert "image/png" in execute(source, {}).cells[0].outputs[-1].data
