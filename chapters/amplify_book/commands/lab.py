"""Start JupyterLab on a learner's workspace."""

import os
from pathlib import Path

START_PAGE = "chapters/00-start-here.ipynb"


def lab_arguments(workspace: Path, flags: list[str]) -> list[str]:
    """Return JupyterLab's command line. Its token and its loopback address stay as they are."""
    ours = {
        "--ServerApp.root_dir": str(workspace.resolve()),
        "--LabApp.default_url": f"/lab/tree/{START_PAGE}",
        "--FileContentsManager.pre_save_hook": "amplify_edu.course.saving.pre_save_hook",
    }
    # Jupyter rejects an option given twice, and the learner's own wins.
    given = {flag.split("=")[0] for flag in flags}
    if "--notebook-dir" in given:
        given.add("--ServerApp.root_dir")
    arguments = [f"{name}={value}" for name, value in ours.items() if name not in given]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in given:
        arguments.append("--allow-root")
    return arguments + flags


def launch(workspace: Path, flags: list[str]) -> None:
    """Run JupyterLab until the learner quits it."""
    from jupyterlab.labapp import LabApp

    LabApp.launch_instance(lab_arguments(workspace, flags))
