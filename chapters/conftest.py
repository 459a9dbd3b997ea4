"""While nbval runs a chapter, check its prose: see tests/chapters/ties.py."""

import pytest
import ties

CHECKER = pytest.StashKey()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if item.path.suffix != ".ipynb":
        return (yield)
    chapter = item.parent
    checker = chapter.stash.setdefault(CHECKER, ties.Checker(chapter.nb.cells))
    execute = chapter.kernel.kc.execute_interactive
    checker.before(item.cell_num, execute)
    outcome = yield
    if broken := checker.after(item.cell_num, execute):
        lines = ["The prose differs from what is computed:", *broken]
        pytest.fail("\n".join(lines), pytrace=False)
    return outcome
