"""The helper that starts JupyterLab for the browser tests, the Binder replay and this folder."""

import sys
from urllib.request import ProxyHandler, build_opener

import jupyter_lab
import pytest

#: Jupyter says that it runs, then writes its address, then listens. A busy machine pauses between.
HESITANT = """
import time
from jupyter_server.serverapp import ServerApp

def write_slowly(self, write=ServerApp.write_server_info_file):
    open(self.info_file, "w").close()
    time.sleep({half_written})
    write(self)
    time.sleep({not_listening})

ServerApp.write_server_info_file = write_slowly
from jupyterlab.labapp import main
main()
"""


@pytest.mark.parametrize(("half_written", "not_listening"), [(1, 0), (0, 1)])
def test_a_server_is_handed_over_only_once_it_answers(tmp_path, half_written, not_listening):
    script = HESITANT.format(half_written=half_written, not_listening=not_listening)
    environment = jupyter_lab.isolated(tmp_path)
    command = [sys.executable, "-c", script, "--allow-root"]
    with (
        jupyter_lab.running(command, tmp_path, cwd=tmp_path, env=environment) as lab,
        build_opener(ProxyHandler({})).open(f"{lab.url}api", timeout=60) as answer,
    ):
        assert answer.status == 200


def test_a_server_that_dies_fails_with_its_log(tmp_path):
    command = [sys.executable, "-c", "raise SystemExit('no such module')"]
    with pytest.raises(AssertionError, match="no such module"):
        jupyter_lab.running(command, tmp_path).__enter__()
