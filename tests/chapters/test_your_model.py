"""Chapter 14 with other models in the reader's cell."""

import ast
import builtins
import re
from pathlib import Path

import numpy as np
import pytest
import reading

import amplify_edu as ae

CHAPTER = Path(__file__).parents[2] / "chapters" / "14-your-own-model.ipynb"
CELLS = reading.cells(CHAPTER)
YOURS = next(i for i, cell in enumerate(CELLS) if "your-model" in cell["metadata"].get("tags", []))
APPENDIX = next(i for i, cell in enumerate(CELLS) if reading.source(cell).startswith("## Appendix"))


def code(cells):
    return [reading.source(cell) for cell in cells if cell["cell_type"] == "code"]


IMPORTS, REST = code(CELLS)[0], code(CELLS[YOURS + 1 : APPENDIX])

STOCK = """
rewards = [[-np.inf, 0, -1], [2, 1, -np.inf], [3, -np.inf, -np.inf]]
model = ae.MDP.deterministic([[0, 1, 2], [0, 2, 2], [1, 2, 2]], rewards, gamma=0.95)
settings = {"start": 0, "steps": 500, "holds": [2]}
"""
#: Only a change of action pays, and nothing is seen. A learner with a switching cost wins,
#: because it alone knows its previous action.
EVERY_SETTING = """
model = ae.POMDP([np.eye(2)] * 2, np.ones((2, 2, 1)), 1 - np.eye(2), gamma=0.9, start=[1, 0])
settings = {"seed": 3, "learner": ae.Learner(learning_rate=0.3), "holds": [2], "costs": [0.1]}
"""
TIGER = "model, settings = ae.tiger(), {'reward_noise': 1, 'steps': 500, 'holds': [2]}"
POLE = """
import gymnasium
model = gymnasium.make("CartPole-v1", max_episode_steps=2)
settings = {"gamma": 0.5, "steps": 10, "holds": [2], "observe": lambda seen: seen[3] > 0}
"""


def run(*sources):
    """Run the chapter's imports, then these cells."""
    names = {}
    for source in [IMPORTS, *sources]:
        exec(source, names)
    return names


def run_on(cell):
    """Run the reader's cell, and the rest of the main line."""
    return run(cell, *(x.replace("widgets.your", "explorer = widgets.your") for x in REST))


@pytest.mark.parametrize(
    ("cell", "shape"),
    [(STOCK, (3, 3)), (TIGER, (2, 3)), (POLE, (2, 2))],
    ids=["stock", "tiger", "pole"],
)
def test_the_rest_of_the_chapter_follows_the_readers_model(cell, shape):
    names = run_on(cell)
    assert names["result"].q.shape[1:] == shape
    same = ae.diagnose(names["model"], learner=ae.Learner(epsilon=0.1), **names["settings"])
    assert names["explorer"].numbers == same.advice


def test_the_advised_learner_is_the_one_trained_whatever_the_settings(capsys):
    names = run_on(EVERY_SETTING)
    learner = names["result"].learner
    assert learner == names["report"].recommended.learner
    assert (learner.switching_cost, learner.learning_rate) == (0.1, 0.3)
    assert names["result"].settings["seed"] == 3
    assert names["explorer"].numbers == names["report"].advice
    assert " ± 0)" in capsys.readouterr().out


def test_features_need_no_table_and_nothing_learned_is_no_advice(capsys):
    run_on("model, settings = ae.MountainCar(time_limit=5), {'steps': 10, 'holds': [2]}")
    assert "No advice" in capsys.readouterr().out


def row(start):
    """The assignments in one row of the table of models, as a cell."""
    (line,) = re.findall(rf"^\| {start}.*", reading.text(CHAPTER, "markdown"), re.M)
    return "\n".join(re.findall(r"`(\w+ = .*?)`", line))


def test_the_gymnasium_row_works_as_it_is_printed():
    small = "settings |= {'steps': 2, 'holds': [2], 'learner': ae.Learner()}"
    assert run(row("a Gymnasium"), small, REST[0])["report"].n_actions == 4


def test_a_missing_file_says_where_it_was_looked_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=re.escape(str(tmp_path.resolve() / "mine.POMDP"))):
        run(row("an `.npz`"), "settings = {}", REST[0])


def test_the_appendices_need_neither_the_readers_model_nor_the_cells_that_may_be_skipped():
    tree = ast.parse("\n".join(code(CELLS[APPENDIX:])))
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    defined = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    assert {name.id for name in names} <= {*defined, *run(), *dir(builtins)}


def test_the_site_shows_the_explorer_on_the_chapters_own_model():
    names, ours = run(reading.source(CELLS[YOURS])), ae.gallery()["thermostat"]
    assert names["settings"] == {}
    for part in ("transitions", "observations", "rewards", "gamma", "start"):
        assert np.allclose(getattr(names["model"], part), getattr(ours, part))
