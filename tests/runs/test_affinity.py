import os
import sys
import threading

import pytest

from nablab.runs import affinity

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a program choose")


@pytest.fixture
def cores(monkeypatch):
    """By thread, on a pretended machine with two."""
    chosen = {}
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr(os, "sched_setaffinity", chosen.__setitem__)
    return chosen


def test_python_has_a_core_to_itself_only_while_there_is_a_crowd(cores):
    done, server, placer = threading.Event(), threading.current_thread(), affinity.Affinity()
    helper = threading.Thread(target=done.wait, name="nablab-kernels_0", daemon=True)
    helper.start()
    placer.manage()
    placer.place(brief=True)
    assert cores == {}
    placer.split(True)
    assert (cores[server.native_id], cores[helper.native_id]) == ([0], [0, 1])
    placer.place(brief=False)
    assert cores[server.native_id] == [1]
    placer.split(False)
    done.set()
    assert all(allowed == [0, 1] for allowed in cores.values())


def test_more_cores_are_left_to_the_system(cores, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    placer = affinity.Affinity()
    placer.manage()
    placer.split(True)
    assert cores == {}
