import json

import nbformat
import pytest
from nbformat import v4

from lossbook.pipeline import Failure, editions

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
).encode()


def download(monkeypatch, repository):
    monkeypatch.setenv("LOSSBOOK_REPOSITORY", repository)
    notebook = nbformat.reads(editions.for_download(EXECUTED, "a/one"), 4)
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


@pytest.mark.parametrize("address", ["https://github.com/owner/name", "owner/name; ls", "owner/name\n"])
def test_a_repository_is_an_owner_and_a_name(monkeypatch, address):
    with pytest.raises(Failure, match="owner/name"):
        download(monkeypatch, address)


def test_the_page_calls_a_solution_a_solution():
    _, opened, solved = json.loads(editions.for_page(EXECUTED))["cells"]
    assert len(opened["outputs"]) == 2
    assert solved["metadata"]["mystnb"]["code_prompt_show"] == "Show solution"
