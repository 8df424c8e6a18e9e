"""A table of prompts and answers, from its upload to all that a run offers."""

import csv
import io

import numpy as np

from tests.export.judging import session

GPT = [{"type": "embedding", "units": 24}, {"type": "positions"}, {"type": "transformer"}]
TABLE = "prompt,answer\n" + "".join(f"{n},{str(n)[::-1]}!\n" for n in range(100, 700))


def test_a_table_of_prompts_is_learned_scored_used_and_exported(server):
    entry = server.http.post("/api/datasets", files={"file": ("mirror.csv", TABLE)}).json()
    assert (entry["task"], entry["notes"], entry["guesses"]) == ("answering", [], {})
    spec = {"data": {"id": entry["id"]}, "layers": GPT, "training": {"steps": 400}}
    run_id = server.start(
        spec | {"optimizer": {"type": "adam", "learning_rate": 0.005}}, paused=True
    )
    server.call("POST", f"runs/{run_id}/step", {"steps": 400})
    url = f"/api/runs/{run_id}"

    scores = server.http.get(f"{url}/evaluation?split=test").json()
    assert (scores["title"], scores["examples"], scores["baseline"]) == ("wholly right", 90, 0)
    assert scores["accuracy"] > 0.95
    answered = server.http.post(
        f"{url}/table/predict", files={"file": ("new.csv", "prompt\n120\n345\n")}
    )
    assert [row["prediction"] for row in csv.DictReader(io.StringIO(answered.text))] == [
        "021!",
        "543!",
    ]
    too_long = server.http.post(f"{url}/predict", json={"inputs": ["1234"]})
    assert (too_long.status_code, "from 1 to 3 characters" in too_long.text) == (422, True)

    tokens = entry["classes"]
    inputs = np.array([[*map(tokens.index, ["1", "2", "7", "<answer>"])]])
    [outputs] = session(server.http.get(f"{url}/export/onnx").content).run(None, {"inputs": inputs})
    assert tokens[outputs.argmax()] == "7"
    assert "commonest answer" in server.http.get(f"{url}/export/html").text
    assert server.http.get(f"{url}/findings").json()["findings"] == []
    assert server.http.get(f"{url}/walk").is_success
