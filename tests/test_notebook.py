"""In a real Jupyter kernel."""

from pathlib import Path

import pytest

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")

ROOT = Path(__file__).parents[1]


def outputs_of(notebook, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    nbclient.NotebookClient(notebook, timeout=300, kernel_name="python3").execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def pictures(outputs):
    return [output for output in outputs if "image/png" in output.get("data", ())]


def test_a_fresh_kernel_shows_a_plot_and_a_bar(monkeypatch):
    code = """
import fastvec
sentences = [["a", "b", "c"]] * 50
fastvec.Word2Vec(sentences, vector_size=12)
fastvec.Word2Vec(sentences, vector_size=12, progress=True).wv.plot()
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    outputs = outputs_of(notebook, monkeypatch)
    text = "".join(output.get("text", "") for output in outputs)
    assert len(pictures(outputs)) == 1 and "training: 100%" in text and text.count("\n") == 1


def test_the_example_runs(monkeypatch):
    pytest.importorskip("treebank")
    outputs = outputs_of(nbformat.read(ROOT / "examples/from_one_sentence.ipynb", 4), monkeypatch)
    text = "".join(output.get("text", "") for output in outputs)
    assert len(pictures(outputs)) == 3 and "==>went:" in text and "Warning" not in text
    assert text.partition("\nyear\n")[2].partition("\ncar\n")[0].count("month") >= 3
