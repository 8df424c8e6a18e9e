"""A server with the compose profile's own commands behind it, against one that trains by itself."""

import json
import subprocess
from pathlib import Path

import psutil
import pytest
import yaml

from tests.clusters import Cluster
from tests.servers import ENDED, NABLAB, Server, column, eventually, receive
from tests.specs import DIVERGING, ENDLESS, small, stateful
from tests.tasks.test_generative import NETS

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text("utf-8"))
SERVICES = COMPOSE["services"]
IMAGES = {
    "data": {"id": "mnist-small", "train_examples": 64},
    "layers": [{"type": "dense", "units": 4}],
    "training": {"epochs": 2},
}


def arguments(service):
    program, *rest = SERVICES[service]["command"]
    assert program == "nablab"
    return rest


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    making = [*NABLAB, *arguments("certificates"), "--certificates", folder / "certificates"]
    subprocess.run(making, check=True)
    with Cluster(folder, arguments("scheduler")) as cluster:
        cluster.worker = cluster.start(*arguments("worker"))
        yield cluster


@pytest.fixture(scope="module")
def server(cluster, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), env=cluster.env) as server:
        eventually(lambda: "has joined" in server.output)
        yield server


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("local")) as server:
        yield server


def outcome(server, run_id, inputs=((0.5, -0.2),)):
    run = server.wait(run_id)
    return (
        {name: run[name] for name in ("status", "message", "step", "validation", "test")},
        server.metrics(run_id),
        server.call("POST", f"runs/{run_id}/predict", {"inputs": inputs}),
    )


@pytest.mark.parametrize("spec", [stateful(30), DIVERGING], ids=["finishing", "diverging"])
def test_a_run_gives_the_bits_that_it_gives_locally(server, local, spec):
    assert outcome(server, server.start(spec)) == outcome(local, local.start(spec))


@pytest.mark.parametrize("net", ["variational", "gan", "diffusion"])
def test_a_net_that_makes_things_gives_the_samples_that_it_gives_locally(server, local, net):
    def made(server):
        run = server.train(NETS[net] | {"data": {"id": "ring"}, "training": {"steps": 20}})
        return run["validation"], server.call("POST", f"runs/{run['id']}/sample", {})

    assert made(server) == made(local)


def test_steps_edits_forks_and_pictures_are_as_they_are_locally(server, local):
    def steered(server):
        run = server.start(stateful(3), paused=True)
        server.call("POST", f"runs/{run}/step", {"steps": 7})
        picture = server.call("GET", f"runs/{run}/views/boundary")["view"]
        server.call("PATCH", f"runs/{run}", {"optimizer": {"learning_rate": 0.1}})
        server.call("POST", f"runs/{run}/resume")
        first = outcome(server, run)
        server.call("PATCH", f"runs/{run}", {"training": {"epochs": 5}})
        changes = {"optimizer": {"type": "momentum"}}
        fork = server.call("POST", f"runs/{run}/fork", {"step": 12, "changes": changes})["id"]
        return picture, first, outcome(server, run), outcome(server, fork)

    assert steered(server) == steered(local)


def test_a_live_run_streams_pauses_and_stops_and_deleting_frees_its_trainer(server, cluster):
    run = server.start(small(ENDLESS, seed=71, pace=500))
    with server.socket(run) as socket:
        messages = receive(socket, lambda message: message["type"] == "metrics")
        assert server.call("GET", f"runs/{run}/views/boundary")["step"] > 0
        paused = server.call("POST", f"runs/{run}/pause")
        assert 71 in cluster.trainers(cluster.worker)
        assert server.run(run)["step"] == paused["step"]
        server.call("POST", f"runs/{run}/resume")
        server.wait(run, lambda run: run["step"] > paused["step"])
        stopped = server.call("POST", f"runs/{run}/stop")
        messages += receive(socket, lambda message: message.get("status") in ENDED)
    assert column(messages, "metrics", "step") == list(range(1, stopped["step"] + 1))
    assert stopped["validation"]["cost"] > 0
    server.call("DELETE", f"runs/{run}")
    eventually(lambda: 71 not in cluster.trainers(cluster.worker))


def test_a_sweep_gives_the_curves_that_it_gives_locally(server, local):
    def swept(server):
        request = {"spec": small(), "vary": {"optimizer.learning_rate": [0.01, 0.1]}, "seeds": 4}
        runs = server.call("POST", "sweeps", request)["runs"]
        assert all(server.wait(run)["seconds"] > 0 for run in runs)
        return [server.metrics(run) for run in runs]

    assert swept(server) == swept(local)


def test_an_upload_reaches_the_worker_once(server, local, cluster):
    table = "a,b,kind\n" + "".join(f"{n % 97},{n % 13},{'xy'[n % 2]}\n" for n in range(5_000))

    def trained(server, times):
        upload = server.http.post("/api/datasets", files={"file": ("t.csv", table)}).json()
        spec = {"data": {"id": upload["id"], "target": "kind"}, "training": {"epochs": 1}}
        runs = [server.start(spec) for _ in range(times)]
        return [outcome(server, run, [{"a": 3, "b": 4}]) for run in runs]

    assert trained(server, 3) == trained(local, 1) * 3
    assert cluster.worker.output.count(f"Received {5_000 * 2 * 4:,} bytes") == 1


@pytest.mark.parametrize(
    "data", ["mnist-small", pytest.param("mnist", marks=pytest.mark.needs_data("mnist"))]
)
def test_images_reach_the_worker_once_for_all_seeds(server, local, cluster, data):
    before = len(cluster.worker.output)
    specs = [IMAGES | {"seed": seed, "data": IMAGES["data"] | {"id": data}} for seed in range(2)]
    assert server.train(specs[0])["test" if data == "mnist" else "validation"]
    first = cluster.worker.output[before:]
    remote, own = server.train(specs[1]), local.train(specs[1])
    assert server.metrics(remote["id"]) == local.metrics(own["id"])
    sizes = [int(line.split()[1].replace(",", "")) for line in first.splitlines()]
    assert cluster.worker.output.count(f"Received {max(sizes):,} bytes") == 1


def test_text_and_one_shot_data_travel_too(server, local):
    few = {"training": {"epochs": 1}}
    names = {"data": {"id": "first-names", "train_examples": 40}, **few}
    names["layers"] = [{"type": "rnn", "units": 4}]
    for spec in (names, IMAGES | {"data": {"id": "digits"}, "loss": {"type": "triplet"}}):
        remote, own = server.train(spec), local.train(spec)
        assert remote["status"] == "finished", json.dumps(remote)
        assert server.metrics(remote["id"]) == local.metrics(own["id"])


def test_each_node_has_one_port_and_the_profile_publishes_none(cluster):
    for node in (cluster.scheduler, cluster.worker):
        assert node.address.startswith("tls://127.0.0.1:")
        sockets = psutil.Process(node.process.pid).net_connections()
        listening = [f"tls://{s.laddr.ip}:{s.laddr.port}" for s in sockets if s.status == "LISTEN"]
        assert listening == [node.address]
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["nablab"]
