import inspect

import pytest
from IPython.core.interactiveshell import InteractiveShell

from amplify_edu import widgets


def test_a_source_has_the_helpers_that_it_needs_from_any_chapter_and_no_others():
    code = widgets.source(widgets.held_learner)
    assert (
        code.index("RUNS = 20") < code.index("def draw_learners") < code.index("def held_learner")
    )
    assert "import amplify_edu as ae\n" in code and "amplify_book" not in code
    assert "DISCOUNT" not in code and "def held_gaps" not in code


def test_a_helper_keeps_its_comment():
    assert "#: The state of 18 degrees.\nSTART = 16" in widgets.source(widgets.thermostat_luck)


def test_the_line_under_an_explorer_loads_code_that_can_be_changed(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    note = str(widgets.diet().children[-1].value)  # Markup would escape what IPython adds
    shell, cells = InteractiveShell.instance(user_ns={"widgets": widgets}), []
    monkeypatch.setattr(shell, "set_next_input", lambda text, replace: cells.append(text))
    try:
        shell.run_cell(note.split("<code>")[1].split("</code>")[0]).raise_error()
    finally:
        shell.restore_sys_module_state()
        InteractiveShell.clear_instance()
    namespace = {"__name__": "__main__"}
    exec(cells[0].replace("the best diet", "my best diet"), namespace)
    mine = namespace["diet"]()
    assert "my best diet" in mine.numbers and "my best diet" not in widgets.diet().numbers
    assert len(mine.children) == len(widgets.diet().children) - 1


@pytest.mark.parametrize("wrong", ["held_gaps", widgets.Slider, inspect.unwrap])
def test_only_the_books_explorers_have_a_source(wrong):
    with pytest.raises(ValueError, match="as in widgets.diet"):
        widgets.source(wrong)
