from pathlib import Path

import pytest

from tests.marks import Peer

nbclient, nbformat = Peer("nbclient"), Peer("nbformat")

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def marked(path):
    searches = path.stem in ("search", "own_game", "self_play")
    return pytest.param(path, id=path.stem, marks=[pytest.mark.optimised] * searches)


@pytest.mark.slow
@pytest.mark.parametrize("path", list(map(marked, NOTEBOOKS)))
def test_a_notebook_runs_and_shows_its_figures(path, tmp_path):
    def figures(notebook):
        outputs = [one for cell in notebook.cells for one in cell.get("outputs", ())]
        return sum("image/png" in one.get("data", ()) for one in outputs)

    notebook = nbformat.read(path, as_version=4)
    stored = figures(notebook)
    nbclient.NotebookClient(
        notebook, timeout=1200, resources={"metadata": {"path": tmp_path}}
    ).execute()
    assert figures(notebook) == stored >= 2
