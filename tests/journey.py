"""What a user does in a sitting, for machines that can't run the whole suite.

python -m tests.journey windows           # or arm: emulated, and compared with this machine
python -m tests.journey --save FILE       # on this machine
python -m tests.journey --compare FILE    # on another, against the costs that were saved
"""

import argparse
import json
import re
import socket
import struct
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.servers import NABLAB, Server, column

FOREIGN_PYTHON = Path(__file__).parents[1] / "scripts" / "foreign_python.sh"
TOLERANCE = 1e-3  # processors with vectors of other widths add in another order
DENSE = [{"type": "dense", "units": 24, "activation": "tanh"}]
NETS = {
    "dense": {"data": {"id": "spiral"}, "layers": DENSE, "training": {"epochs": 10}},
    "conv": {"data": {"id": "digits"}, "layers": [{"type": "conv"}], "training": {"epochs": 1}},
    "lstm": {"data": {"id": "digits"}, "layers": [{"type": "lstm"}], "training": {"epochs": 1}},
}
TABLE = "größe;ω;art\r\n" + "".join(f"{i},5;{i % 7};{'äß'[i > 40]}\r\n" for i in range(80))


def train(server, spec):
    """The run's id and its costs, which must be the same on the stream and in the store."""
    run = server.start(spec)
    messages = server.stream(run)
    assert messages[-1]["status"] == "finished", messages[-1]
    costs = server.metrics(run)["cost"]
    assert costs
    assert column(messages, "metrics", "cost") == costs
    return run, costs


def check_page(server):
    scripts = re.findall(r'<script[^>]* src="([^"]+)"', server.http.get("/").text)
    assert scripts
    for script in scripts:  # Windows's registry may give .js another type
        assert "javascript" in server.http.get(script).headers["Content-Type"]


def check_reset_connections(server):
    linger = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)
    for _ in range(200):
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    server.call("GET", "health")


def upload(server):
    answer = server.http.post("/api/datasets", files={"file": ("Blüten.csv", TABLE.encode())})
    assert answer.is_success, answer.text
    return answer.json()["id"]


def check_exports(server, run):
    for format in ("onnx", "pytorch", "numpy", "html"):
        answer = server.http.get(f"/api/runs/{run}/export/{format}")
        assert answer.is_success, (format, answer.text)
        assert answer.content


def predictions(server, run):
    return server.call("POST", f"runs/{run}/predict", {"inputs": [[3.5, 1], [70.5, 2]]})


def journey(name, command):
    """Returns each net's costs."""
    began, costs = time.monotonic(), {}

    def passed(what):
        print(f"{name}: {what} ({time.monotonic() - began:.0f} s)", flush=True)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        home = Path(folder, "Zoë's files")
        with Server(home, command=command) as server:
            check_page(server)
            check_reset_connections(server)
            passed("served the page, and outlived reset connections")
            for net, spec in NETS.items():
                costs[net] = train(server, spec)[1]
                passed(f"trained and streamed {net}")
            table = upload(server)
            own, costs["table"] = train(server, NETS["dense"] | {"data": {"id": table}})
            predicted = predictions(server, own)
            assert set(predicted["labels"]) <= set("äß"), predicted
            check_exports(server, own)
            passed("uploaded, predicted and exported")
            halfway = server.start(NETS["dense"], paused=True)
            server.call("POST", f"runs/{halfway}/step", {"steps": len(costs["dense"]) // 2})
            assert "Traceback" not in server.output, server.output

        with Server(home, command=command) as server:  # the first was killed
            assert predictions(server, own) == predicted
            server.call("POST", f"runs/{halfway}/resume")
            assert server.wait(halfway)["status"] == "finished"
            assert server.metrics(halfway)["cost"] == costs["dense"]
            server.call("DELETE", f"runs/{own}")  # Windows can't delete a file that is open
            server.call("DELETE", f"datasets/{table}")
            assert "Traceback" not in server.output, server.output
            passed("restarted, resumed and deleted")
    return costs


def compare(costs, expected):
    for net, wanted in expected.items():
        np.testing.assert_allclose(costs[net], wanted, rtol=TOLERANCE, err_msg=net)
        worst = np.abs(np.divide(costs[net], wanted) - 1).max()
        print(f"{net}: {len(wanted)} costs, with a relative difference of at most {worst:.1e}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("emulated", nargs="?", choices=["windows", "arm"])
    parser.add_argument("--save", type=Path)
    parser.add_argument("--compare", type=Path)
    options = parser.parse_args()
    foreign = ["bash", FOREIGN_PYTHON, options.emulated, "-m", "nablab"]
    costs = journey(options.emulated, foreign) if options.emulated else journey("here", NABLAB)
    if options.save:
        options.save.write_text(json.dumps(costs))
    if options.compare:
        compare(costs, json.loads(options.compare.read_text()))
    elif options.emulated:
        compare(costs, journey("here", NABLAB))


if __name__ == "__main__":
    main()
