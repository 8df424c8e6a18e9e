import os
import sys
import threading

import pytest

from nablab.runs import affinity

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a program choose")


@pytest.fixture
def cores(monkeypatch):
    """By thread, on a pretended machine with four."""
    chosen = {}
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3})
    monkeypatch.setattr(os, "sched_setaffinity", chosen.__setitem__)
    return chosen


def test_python_has_a_core_to_itself_only_while_there_is_a_crowd(cores):
    done, server, placer = threading.Event(), threading.current_thread(), affinity.Affinity()
    helper = threading.Thread(target=done.wait, name="nablab-kernels_0", daemon=True)
    helper.start()
    placer.manage(4)
    placer.place(server, light=True)
    assert cores == {}
    placer.split(True)
    assert (cores[server.native_id], cores[helper.native_id]) == ([0], [0, 1, 2, 3])
    placer.place(server, light=False)
    assert cores[server.native_id] == [1, 2, 3]
    placer.split(False)
    done.set()
    assert all(allowed == [0, 1, 2, 3] for allowed in cores.values())


def test_a_server_that_uses_only_some_cores_leaves_it_to_the_system(cores):
    placer = affinity.Affinity()
    placer.manage(2)
    placer.split(True)
    assert cores == {}
