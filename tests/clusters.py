"""A real Dask scheduler and workers on loopback, started by `nablab cluster`.

with Cluster(tmp_path) as cluster, Server(home, env=cluster.env) as server:
    cluster.add_worker()
"""

import os
import re
import subprocess
from pathlib import Path

from distributed import Client

from nablab.cluster import certificates
from tests.servers import NABLAB, eventually


class Node:
    """A `nablab` process with a home of its own and none of the server's data."""

    def __init__(self, home, arguments, env, prelude=""):
        home.mkdir()
        self._log = home / "output"
        env = {**os.environ, "NABLAB_HOME": str(home), "NABLAB_DATA": str(home), **env}
        env["DASK_TEMPORARY_DIRECTORY"] = str(home)
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*NABLAB[:-1], f"{prelude}\n{NABLAB[-1]}", *arguments],
                env=env,
                stdout=log,
                stderr=subprocess.STDOUT,
            )

    @property
    def output(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    @property
    def address(self):
        """Once it is ready."""

        def printed():
            assert self.process.poll() is None, self.output
            return re.findall(r"(?:listening at|Joined \S+ as) (\S+)\s", self.output)

        return eventually(printed)[-1]

    def kill(self):
        self.process.kill()
        self.process.wait()


class Cluster:
    def __init__(self, folder, scheduler=("cluster", "scheduler")):
        self._folder, self._nodes = Path(folder), []
        self.certificates = self._folder / "certificates"
        certificates.create(self.certificates)
        self.security = certificates.load(self.certificates)
        self.env = {"NABLAB_CLUSTER": "127.0.0.1:0", "NABLAB_CERTIFICATES": str(self.certificates)}
        self.scheduler = self.start(*scheduler)
        try:
            self.address = self.env["NABLAB_CLUSTER"] = self.scheduler.address
        except BaseException:
            self.scheduler.kill()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in self._nodes:
            node.kill()

    def start(self, *arguments, prelude=""):
        home = self._folder / f"node-{len(self._nodes)}"
        self._nodes.append(Node(home, arguments, self.env, prelude))
        return self._nodes[-1]

    def add_worker(self, *options, prelude="", warm=False):
        """`prelude` is Python for it to run first. Unless `warm`, it loads only kernels it uses."""
        if not warm:
            prelude += "\nfrom nablab.runs.warmup import Warmup; Warmup.start = lambda self: None"
        defaults = ["--threads", "1", "--memory", "2"]
        return self.start("cluster", "worker", *defaults, *options, prelude=prelude)

    def dismiss_workers(self):
        for node in self._nodes:
            if node is not self.scheduler:
                node.kill()
        if self.scheduler.process.poll() is not None:
            self.scheduler = self.start("cluster", "scheduler")
        with Client(self.scheduler.address, security=self.security, set_as_default=False) as client:
            eventually(lambda: not client.nthreads())

    def trainers(self, worker):
        """The seeds of the trainers in a worker's memory, asked for with Dask's own client."""

        def seeds():
            import gc

            from nablab.runs.drivers import Local

            gc.collect()
            return sorted(o._trainer.spec.seed for o in gc.get_objects() if type(o) is Local)

        with Client(self.address, security=self.security, set_as_default=False) as client:
            return client.run(seeds, workers=[worker.address])[worker.address]
