from lossbook.pipeline.execute import execute


def test_parameters_and_environment_reach_the_kernel_as_they_are(tmp_path):
    source = tmp_path / "echo.py"
    source.write_text(
        '# %% tags=["parameters"]\ntext = ""\npair = ()\n\n'
        '# %%\nimport os\nprint(repr((text, pair, os.environ["WORDS"])))\n'
    )
    text = "a\"b'\\n\n{pm} ${HOME} λ"
    notebook = execute(source, {"text": text, "pair": (1, 2.5)}, {"WORDS": text})
    assert notebook.cells[-1].outputs[0].text.strip() == repr((text, (1, 2.5), text))
