"""Re-execute chapters in place: ``uv run .ci/refresh.py [NOTEBOOK ...]``, all of them by default.

On one machine an unchanged chapter comes out the same, byte for byte. A chapter that raises is
left as it was. Each mention of a numbered result becomes a link, and each number in the prose
that differs from what is computed is listed.
"""

import argparse
import base64
import hashlib
import re
import sys
import time
from pathlib import Path

import nbformat
from ipykernel.ipkernel import IPythonKernel
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from amplify_edu.course.saving import drop_widgets

CHAPTERS = Path(__file__).resolve().parents[1] / "chapters"
sys.path.insert(0, str(CHAPTERS.parent / "tests/chapters"))

import numbering  # noqa: E402
import ties  # noqa: E402

#: JupyterLab writes the kernel's values on opening, and marks a notebook unsaved if any differs.
METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": IPythonKernel.language_info,
}
#: A progress bar redraws its line after each carriage return, and wipes it at the end.
PROGRESS = re.compile(r"\r[^\n]*\r")


def tidy(notebook: nbformat.NotebookNode) -> None:
    """Remove whatever differs from one run to the next."""
    notebook.metadata, notebook.nbformat_minor = nbformat.from_dict(METADATA), 5
    drop_widgets(notebook)
    sources: list[str] = []
    for cell in notebook.cells:
        salt = str(sources.count(cell.source))
        sources.append(cell.source)
        cell.id = hashlib.sha256((salt + cell.source).encode()).hexdigest()[:8]
        cell.metadata = {key: cell.metadata[key] for key in ["tags"] if cell.metadata.get(key)}
        if "hide-input" in cell.metadata.get("tags", []):  # JupyterLab reads no tag
            cell.metadata["jupyter"] = {"source_hidden": True}
        if cell.cell_type == "code":
            cell.outputs = _without_progress(cell.outputs)


def _without_progress(outputs: list[nbformat.NotebookNode]) -> list[nbformat.NotebookNode]:
    merged: list[nbformat.NotebookNode] = []
    for output in outputs:
        if "text" in output and merged and merged[-1].get("name") == output.name:
            merged[-1].text += output.text
        else:
            merged.append(output)
    for output in merged:
        if "text" in output:
            output.text = PROGRESS.sub("", output.text)
    return [output for output in merged if output.get("text") != ""]


def execute(notebook: nbformat.NotebookNode, folder: Path) -> list[str]:
    """Run the code cells, and return the numbers of the prose that differ from theirs."""
    client = NotebookClient(notebook, kernel_name="python3", timeout=900)
    code = [(i, cell) for i, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
    checker, broken = ties.Checker(notebook.cells), []
    with client.setup_kernel(cwd=str(folder)):
        ask = run_sync(client.kc.execute_interactive)
        for number, (index, cell) in enumerate(code):
            checker.before(number, ask)
            client.execute_cell(cell, index, execution_count=number + 1)
            broken += checker.after(number, ask)
    return broken


def link(notebook: nbformat.NotebookNode) -> None:
    """Make each mention of a numbered result a link to it."""
    places = numbering.places(CHAPTERS)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = numbering.linked(cell.source, places)


def refresh(path: Path) -> list[str]:
    """Execute one notebook and write it back. Return its broken ties."""
    notebook = nbformat.read(path, as_version=4)
    has_code = any(cell.cell_type == "code" for cell in notebook.cells)
    broken = execute(notebook, path.parent) if has_code else []
    link(notebook)
    tidy(notebook)
    nbformat.validate(notebook)
    path.write_bytes((nbformat.writes(notebook) + "\n").encode())
    if path.resolve() == CHAPTERS / "00-start-here.ipynb":  # its first picture is the README's
        outputs = [o.get("data", {}) for cell in notebook.cells for o in cell.get("outputs", [])]
        picture = next(data["image/png"] for data in outputs if "image/png" in data)
        (CHAPTERS.parent / "docs/first-picture.png").write_bytes(base64.b64decode(picture))
    return broken


def main() -> int:
    """Refresh the notebooks named on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path)
    status = 0
    for path in parser.parse_args().notebooks or sorted(CHAPTERS.glob("*.ipynb")):
        began = time.monotonic()
        try:
            broken = refresh(path)
        except CellExecutionError as error:
            print(f"{path.name} is unchanged, because a cell raised:\n{error}", file=sys.stderr)
            return 1
        print(f"{path.name}: {time.monotonic() - began:.0f} s", *broken, sep="\n  ")
        status |= bool(broken)
    return status


if __name__ == "__main__":
    raise SystemExit(main())
