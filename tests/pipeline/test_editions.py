import json

import nbformat
import pytest
from nbformat import v4

from lossbook.pipeline import editions

PROSE = "[loss](../../book/glossary.md#loss), [`f`](#lossbook.losses.f), [next](two.ipynb), [paper](https://a.b/c.md)"


def shown(data, **metadata):
    return v4.new_output("display_data", data, metadata=metadata)


OUTPUTS = [
    shown({"text/markdown": ""}),
    v4.new_output("stream", name="stderr", text="a warning"),
    shown({"text/html": '<a href="../b/one.html#table-1">the table</a>'}),
    shown({"text/html": "files"}, book_only=True),
]
EXECUTED = json.dumps(
    v4.new_notebook(
        cells=[
            v4.new_markdown_cell(PROSE, metadata={"tags": []}),
            v4.new_code_cell("open", metadata={"tags": []}, outputs=OUTPUTS),
            v4.new_code_cell("solved", metadata={"tags": ["hide-cell", "solution"]}),
        ]
    )
)


def download(monkeypatch, repository):
    monkeypatch.setenv("LOSSBOOK_REPOSITORY", repository)
    notebook = nbformat.from_dict(editions.for_download(json.loads(EXECUTED), "a/one"))
    nbformat.validate(notebook)
    return notebook.cells


def test_a_download_has_no_noise_and_no_dead_links_and_folds_what_the_page_folds(monkeypatch):
    prose, opened, solved = download(monkeypatch, "")
    assert prose.source == "loss, `f`, next, [paper](https://a.b/c.md)"
    assert [output.data for output in opened.outputs] == [{"text/html": "the table"}]
    assert not any(opened.metadata.jupyter.values()) and all(solved.metadata.jupyter.values())


def test_with_a_known_repository_a_download_links_to_the_book_and_installs_it(monkeypatch):
    prose, install, opened, _ = download(monkeypatch, "owner/name")
    assert prose.source.replace("https://owner.github.io/name", "") == (
        "[loss](/book/glossary.html#loss), [`f`](/book/api.html#lossbook.losses.f), "
        "[next](/notebooks/a/two.html), [paper](https://a.b/c.md)"
    )
    assert "https://owner.github.io/name/notebooks/b/one.html#table-1" in opened.outputs[0].data["text/html"]
    assert install.source.endswith("%pip install --quiet git+https://github.com/owner/name")
    assert 'os.environ["LOSSBOOK_REPOSITORY"] = "owner/name"' in install.source  # for the links of a rerun


@pytest.mark.parametrize("address", ["https://github.com/owner/name", "owner/name; ls", "owner/name\n"])
def test_a_repository_is_an_owner_and_a_name(monkeypatch, address):
    with pytest.raises(ValueError, match="owner/name"):
        download(monkeypatch, address)


def test_the_page_calls_a_solution_a_solution():
    _, opened, solved = editions.for_page(json.loads(EXECUTED), "a/one")["cells"]
    assert len(opened["outputs"]) == 2
    assert solved["metadata"]["mystnb"]["code_prompt_show"] == "Show solution"


@pytest.mark.parametrize(
    ("link", "stays"),
    [
        ("[words](two.ipynb#end)", True),
        ("[words](#here)", True),
        ('<a href="../a/two.html#claim-gain">words</a>', True),
        ('<a href="../../artifacts/a/table-1.csv">words</a>', True),
        ("[words](https://a.b/c.md)", True),
        ("`words[0](x)`", True),
        ("[words](../b/two.ipynb)", False),
        ("[words](#lossbook.losses.f)", False),
        ("[words](../../book/glossary.md#loss)", False),
        ('<a href="three.html#claim-gain">words</a>', False),
    ],
)
def test_in_a_part_of_the_book_a_link_to_the_rest_keeps_only_its_words(link, stays):
    def page(part):
        code = v4.new_code_cell(metadata={"tags": []}, outputs=[shown({"text/markdown": link})])
        prose, code = editions.for_page({"cells": [v4.new_markdown_cell(link), code]}, "a/one", part)["cells"]
        return {prose.source, code.outputs[0].data["text/markdown"]}

    assert page(["a/one", "a/two"]) == {link if stays else "words"}
    assert page(None) == {link}


def test_a_notebook_loses_the_comments_that_speak_to_tools_and_no_others(tmp_path):
    (tmp_path / "one.py").write_text(
        "# %%\n# fmt: off\na = [1]  # fmt: skip\nb = c  # noqa: F821 (why)\n"
        'd = 1  # the count  # type: ignore[misc]\n# A remark.\ne = "x  # noqa"\n'
    )
    (cell,) = editions.for_running(tmp_path / "one.py").cells
    assert cell.source == 'a = [1]\nb = c\nd = 1  # the count\n# A remark.\ne = "x  # noqa"'
