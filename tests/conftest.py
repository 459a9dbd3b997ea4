import atexit
import compileall
import gc
import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

# The workers fill the cores already, and BLAS reads this when NumPy is first imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Without bytecode, each of the dozens of processes to come would compile SciPy and Jupyter again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import matplotlib
import nbval.kernel
import nbval.plugin
import pytest
from hypothesis import settings

matplotlib.use("agg")
settings.register_profile("book", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("book")

#: By default Python looks for garbage so often that a quarter of an import goes to it.
GC_THRESHOLD = 50_000
#: Each of these compiles other kernels. Run first, they keep two workers from compiling the same.
FIRST = ["test_planning.py", "test_solver.py", "test_pomdp.py", "test_paper.py"]


def pytest_configure(config):
    """Make the dozens of Python processes to come start quickly, apart from the user's IPython."""
    gc.set_threshold(GC_THRESHOLD)
    if hasattr(config, "workerinput"):
        return
    compileall.compile_dir(config.rootpath / "amplify_edu", quiet=2)
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    config.add_cleanup(folder.cleanup)
    os.environ["IPYTHONDIR"] = folder.name
    (profile := Path(folder.name, "profile_default")).mkdir()
    lines = f"import gc\ngc.set_threshold({GC_THRESHOLD})\nc.HistoryManager.enabled = False\n"
    lines += "c.InteractiveShell.cache_size = 0\n"  # or each %reset looks for garbage
    (profile / "ipython_config.py").write_text(lines, encoding="ascii")


class SharedKernel(nbval.kernel.RunningKernel):
    """A worker's notebooks share a kernel, since starting one takes longer than most of them."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        atexit.register(super().stop)

    def stop(self):
        """Stay for the next notebook."""


def kernel_for_notebook(name, cwd, startup_timeout, kernels=[]):  # noqa: B006
    """Return the worker's kernel, with no variable, in the notebook's folder."""
    if not (kernels and kernels[-1].is_alive()):
        kernels.append(SharedKernel(name, startup_timeout=startup_timeout))
    clear = f"%reset -f\n__import__('os').chdir({cwd!r})"
    assert kernels[-1].kc.execute_interactive(clear, silent=True)["content"]["status"] == "ok"
    return kernels[-1]


def pytest_sessionstart():
    """Reach nbval's kernels through socket files, a set for each worker.

    A TCP port is picked a second before its kernel binds it, so two workers may pick the same.
    """
    nbval.plugin.RunningKernel = kernel_for_notebook
    stem = Path(os.environ["IPYTHONDIR"], str(os.getpid()))
    if os.name == "posix" and len(bytes(stem)) < 96:  # the system limits a socket's path
        manager = partial(nbval.kernel.KernelManager, transport="ipc", ip=str(stem))
        nbval.kernel.KernelManager = manager


def pytest_collection_modifyitems(items):
    items.sort(key=lambda x: FIRST.index(x.path.name) if x.path.name in FIRST else len(FIRST))


@pytest.fixture(scope="module")
def tree(pytestconfig, tmp_path_factory):
    """A copy of the working tree, without what git ignores."""
    root, copy = pytestconfig.rootpath, tmp_path_factory.mktemp("tree") / "book"
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=root).decode().split("\0"):
        if (root / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, copy / name)
    return copy
