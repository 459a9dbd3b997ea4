"""Jupyter's stop button, pressed in a real kernel during work that would take days."""

import os

import pytest
from jupyter_client.manager import start_new_kernel

SETUP = """
import os
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:{cores}])
import gymnasium
import amplify_edu as ae
room, lake = ae.gallery()["thermostat"], gymnasium.make("FrozenLake-v1")
"""
ENDLESS = [
    "ae.train(room, steps=10**12, runs=1)",
    "ae.diagnose(room, steps=10**12)",
    "ae.train(lake, steps=10**12, gamma=0.9)",
    "ae.q_learning(ae.ChocKale(), gamma=1 - 1e-11, steps=10)",
]


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux to choose the cores")
@pytest.mark.parametrize("cores", [1, 2])
def test_endless_work_shows_its_expected_time_and_an_interrupt_leaves_the_kernel_alive(cores):
    manager, client = start_new_kernel(startup_timeout=120)

    def run(code):
        shown = []

        def watch(message):
            text = message["content"].get("text", "")
            if " left" in text and not shown:
                shown.append(text)
                manager.interrupt_kernel()

        return client.execute_interactive(code, timeout=120, output_hook=watch)["content"], shown

    try:
        assert run(SETUP.format(cores=cores))[0]["status"] == "ok"
        for code in ENDLESS:
            reply, shown = run(code)
            assert reply["ename"] == "KeyboardInterrupt", code
            assert any(unit in shown[0] for unit in ("hours", "days", "years")), code
        check = "assert ae.train(room, runs=2).returns.shape == (2,)"
        assert run(check)[0]["status"] == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
