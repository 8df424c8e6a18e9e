import hashlib
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import numpy as np
import pytest

from nablab.data import CATALOGUE, DataUnavailable, load
from nablab.data.builtin import IDX_NAMES, SOURCES
from nablab.data.files import RemoteFile, RemoteFiles
from nablab.spec import DataSpec
from tests.data.samples import faces, mnist_arrays, mnist_files, write, zipped

MNIST = DataSpec(id="mnist")
ARRAYS = mnist_arrays(train=400)
FILES = mnist_files(ARRAYS)
CHECKS = tuple(
    RemoteFile(name, len(content), hashlib.sha256(content).hexdigest())
    for name, content in FILES.items()
)
FAULTS = {
    "busy": "503",
    "forbidden": "403",
    "cut": "cut off",
    "wrong": "wrong checksum",
    "dead": "no answer",
}


class Mirror(BaseHTTPRequestHandler):
    """Serves FILES under /good/, and badly under the names in FAULTS."""

    def do_GET(self):
        _, behaviour, name = self.path.split("/", 2)
        self.server.asked.append(name)
        content = FILES[name][::-1] if behaviour == "wrong" else FILES[name]
        if behaviour in ("busy", "shaky"):
            self.send_in_pieces(content, always_busy=behaviour == "busy")
            return
        self.send_response(403 if behaviour == "forbidden" else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:100] if behaviour in ("cut", "forbidden") else content)

    def send_in_pieces(self, content, always_busy):
        """Every other answer is 503, and the others break off after 100 kB."""
        if always_busy or len(self.server.asked) % 2:
            self.send_error(503)
            return
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        self.wfile.write(content[start : start + 100_000])

    def log_message(self, *_):
        pass


@pytest.fixture
def mirrors(own, monkeypatch):
    """Call it to give MNIST these local mirrors. It returns the list of files asked for."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server, socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setattr("nablab.data.files.TIMEOUT", (2, 60))  # macOS doesn't refuse at once
        monkeypatch.setattr("nablab.data.files.PAUSES", (0, 0, 0))
        server.asked = []
        Thread(target=server.serve_forever, args=(0.01,)).start()

        def address(behaviour):
            _, port = (unheard if behaviour == "dead" else server.socket).getsockname()
            return f"http://127.0.0.1:{port}/{behaviour}/"

        def use(*behaviours):
            files = RemoteFiles("mnist", tuple(map(address, behaviours)), CHECKS)
            monkeypatch.setattr(SOURCES["mnist"], "files", files)
            return server.asked

        yield use
        server.shutdown()


def kept(home):
    return sorted(path.name for path in home.glob("downloads/*/*") if path.is_file())


def test_a_download_reports_progress_and_is_kept(mirrors, home, own, monkeypatch):
    asked = mirrors("good")
    assert not CATALOGUE["mnist"].available
    reports = []
    dataset = load(MNIST, 0, lambda *report: reports.append(report))
    assert np.array_equal(dataset.train.inputs[..., 0], ARRAYS[0])
    shares = [share for message, share in reports if message.startswith("Downloading mnist")]
    assert shares == sorted(shares)
    assert 0 < shares[0] < 0.5
    assert shares[-1] == 1
    assert CATALOGUE["mnist"].available
    assert not own.exists()
    assert os.name == "nt" or home.stat().st_mode & 0o777 == 0o700
    monkeypatch.setattr(SOURCES["mnist"], "_loaded", None)  # as after a restart
    load(MNIST, 0)
    assert asked == list(IDX_NAMES)


@pytest.mark.parametrize("fault", FAULTS)
def test_the_next_mirror_is_tried(mirrors, home, fault):
    mirrors(fault, "good")
    assert np.array_equal(load(MNIST, 0).test.inputs[..., 0], ARRAYS[2])
    assert kept(home) == sorted(IDX_NAMES)


@pytest.mark.parametrize(("fault", "cause"), FAULTS.items())
def test_a_failure_caches_nothing_and_says_what_to_put_where(mirrors, home, own, fault, cause):
    mirrors(fault)
    with pytest.raises(DataUnavailable, match=cause) as caught:
        load(MNIST, 0)
    assert all(part in str(caught.value) for part in (*IDX_NAMES, str(own / "mnist")))
    assert kept(home) == [f"{IDX_NAMES[0]}.part"] * (fault == "cut")
    write(own / "mnist", FILES)
    assert load(MNIST, 0).outline.test_examples == 30


def test_the_advice_works_without_nablab_data_too(mirrors, home, monkeypatch):
    monkeypatch.delenv("NABLAB_DATA")
    mirrors("forbidden")
    with pytest.raises(DataUnavailable) as caught:
        load(MNIST, 0)
    assert str(caught.value).endswith(str(home / "data" / "mnist"))
    write(home / "data" / "mnist", FILES)
    assert load(MNIST, 0).outline.test_examples == 30


def test_only_missing_and_spoiled_files_are_downloaded(mirrors, home, own):
    asked = mirrors("good")
    mine, sound, spoiled, missing = IDX_NAMES
    write(own / "mnist", {mine: FILES[mine]})
    write(home / "downloads" / "mnist", {sound: FILES[sound], spoiled: b"rot"})
    load(MNIST, 0)
    assert asked == [spoiled, missing]


def test_a_file_can_lie_in_a_folder_of_the_mirror(mirrors, home, monkeypatch):
    asked = mirrors("good")
    members = faces()
    archive = zipped(members)
    check = hashlib.sha256(archive).hexdigest()
    file = RemoteFile("att_faces.zip", len(archive), check, folder="deep/")
    files = replace(SOURCES["mnist"].files, id="faces", files=(file,))
    monkeypatch.setattr(SOURCES["faces"], "files", files)
    for wrong in (b"<html>", zipped(members | {"s1/1.pgm": members["s1/2.pgm"]})):
        monkeypatch.setitem(FILES, "deep/att_faces.zip", wrong)
        with pytest.raises(DataUnavailable, match="wrong checksum"):
            load(DataSpec(id="faces"), 0)
        assert kept(home) == []
    FILES["deep/att_faces.zip"] = archive
    assert len(load(DataSpec(id="faces"), 0).train.inputs) == 24
    files.fetch(lambda *report: None)
    assert len(asked) == 3


def test_a_download_resumes_from_a_mirror_that_never_sends_it_whole(mirrors, home):
    assert len(FILES[IDX_NAMES[0]]) > 200_000
    mirrors("shaky")
    assert np.array_equal(load(MNIST, 0).train.inputs[..., 0], ARRAYS[0])
    assert kept(home) == sorted(IDX_NAMES)


def test_a_spoiled_part_is_fetched_afresh(mirrors, home):
    mirrors("shaky")
    write(home / "downloads" / "mnist", {f"{IDX_NAMES[0]}.part": b"rot"})
    assert np.array_equal(load(MNIST, 0).train.inputs[..., 0], ARRAYS[0])


def test_a_cancelled_download_goes_on_later(mirrors, home):
    mirrors("good")

    def cancel(message, share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(MNIST, 0, cancel)
    assert kept(home) == [f"{IDX_NAMES[0]}.part"]
    assert load(MNIST, 0).outline.test_examples == 30


def test_runs_that_start_together_share_one_download_and_its_progress(mirrors):
    asked = mirrors("good")
    started, second_was_told = Event(), Event()
    told = []

    def hold_up(message, share):
        started.set()
        assert second_was_told.wait(60)

    def listen(message, share):
        told.append(message)
        second_was_told.set()

    with ThreadPoolExecutor() as pool:
        first = pool.submit(load, MNIST, 0, hold_up)
        assert started.wait(60)
        second = load(MNIST, 1, listen)
    assert first.result().train.inputs is second.train.inputs
    assert told[0].startswith("Downloading")
    assert asked == list(IDX_NAMES)
