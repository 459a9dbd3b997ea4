"""Whatever a student's habits, the self-check after Run All and the grader agree.

Each assignment is solved with one visibly wrong answer, and with every habit on some answer. The
self-check runs in a real Jupyter kernel.
"""

import os
import random
import re
import tempfile
import textwrap

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from tests.course.test_assignments import NAMES, assignment, marks, other_answers, released

#: Each gives the cells that a student leaves in place of the cell with an answer.
HABITS = {
    "a hint above": lambda key, code: [f'course.hint("{key}")\n{code}'],
    "the hint's text": lambda key, code: [
        f'if course.hint("{key}").text is not None:\n{indent(code)}'
    ],
    "a check below": lambda key, code: [f'{code}\ncourse.check("{key}")'],
    "the solution first": lambda key, code: [f'course.solution("{key}")', code],
    "prints": lambda key, code: [f"print('a', end='')\ndisplay(np.eye(2))\n{code}\nprint(1)"],
    "line magics": lambda key, code: [
        f"%matplotlib inline\n%time ready = True\nif ready:\n{indent(code)}"
    ],
    "a cell magic": lambda key, code: [f"%%capture\n{code}"],
    "a helper": lambda key, code: [
        "def helper():\n    return True",
        f"if helper():\n{indent(code)}",
    ],
    "a module": lambda key, code: [
        "%%writefile mine.py\nREADY = True",
        f"from mine import READY\nif READY:\n{indent(code)}",
    ],
    "a failing line below": lambda key, code: [f"{code}\nprint(no_such_name)"],
    "a failing cell above": lambda key, code: ["import no_such_package", "def broken(:", code],
    "an abandoned try": lambda key, code: [f"# answer: {key}\nraise ValueError", code],
}


def indent(code):
    return textwrap.indent(code, "    ")


def handed_in(name):
    """The notebook, and the problem whose answer is wrong."""
    rng, problems = random.Random(name), assignment(name).automatic
    answers = {problem.id: problem.model_answer for problem in problems}
    needed = {key for problem in problems for key in problem.needs}
    wrong = [
        (x, y) for x in answers if x not in needed for y in other_answers(name)[x] if "says" in y
    ]
    key, entry = rng.choice(wrong)
    answers[key] += f"\n{entry['code']}"
    cells = {x: [f"# answer: {x}\n{code}"] for x, code in answers.items()}
    # A cell magic must open its cell, so it is the last habit to be applied.
    habits = sorted(rng.sample(list(HABITS), len(HABITS)), key=lambda x: x == "a cell magic")
    for habit in habits:
        chosen = rng.choice(list(cells))
        cells[chosen][-1:] = HABITS[habit](chosen, cells[chosen][-1])
    notebook = nbformat.from_dict(released(name))
    notebook.cells = [
        cell
        for old in notebook.cells
        for own in [cells.get(old.metadata.get("nbgrader", {}).get("grade_id"))]
        for cell in (map(new_code_cell, own) if own else [old])
    ]
    return notebook, key


@pytest.fixture(scope="module")
def run_all():
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(nbformat.v4.new_notebook(), timeout=300, allow_errors=True)
        manager = client.create_kernel_manager()
        if os.name == "posix":  # parallel tests could pick the same free port
            manager.transport, manager.ip = "ipc", f"{folder}/kernel"

        def run_all(notebook):
            client.nb.cells = [new_code_cell("%reset -f"), *notebook.cells]
            for i, cell in enumerate(client.nb.cells):
                client.execute_cell(cell, i)
            return notebook.cells[-1].outputs[-1].data["text/markdown"]

        with client.setup_kernel(cwd=folder):
            yield run_all


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_the_self_check_and_the_grader_pass_the_same_problems(name, run_all, runner):
    notebook, wrong = handed_in(name)
    passed = set(re.findall(r"\d\. (\S+) \| passed", run_all(notebook)))
    graded = marks(name, notebook, runner)
    full = {x.id for x in assignment(name).automatic if graded[x.id].points == x.points}
    assert passed == full == set(graded) - {wrong}
