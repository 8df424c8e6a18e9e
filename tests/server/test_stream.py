"""A run's history, through the WebSocket and through REST."""

import numpy as np
import pytest
from pydantic import TypeAdapter
from websockets.exceptions import ConnectionClosed, InvalidStatus

from nablab.runs.history import HistogramList, Metrics
from nablab.runs.stream import StreamMessage
from tests.servers import ENDED, column, receive
from tests.specs import ENDLESS, small, stateful


def is_metrics(message):
    return message["type"] == "metrics"


def is_end(message):
    return message.get("status") in ENDED


def histogram_steps(messages):
    return [message["step"] for message in messages if message["type"] == "histograms"]


def test_a_live_viewer_gets_every_iteration_once_and_then_the_end(server):
    run_id = server.start(small(10_000), paused=True)
    with server.socket(run_id) as socket:
        assert receive(socket, lambda message: True)[0]["status"] == "paused"
        server.call("POST", f"runs/{run_id}/resume")
        messages = receive(socket, is_end)
    metrics = server.metrics(run_id)
    assert column(messages, "metrics", "step") == list(range(1, 100_001))
    assert column(messages, "metrics", "cost") == metrics["cost"]
    assert column(messages, "validation", "cost") == metrics["validation"]["cost"]
    stored = server.call("GET", f"runs/{run_id}/histograms")["histograms"]
    assert histogram_steps(messages) == [each["step"] for each in stored]
    assert (stored[0]["step"], stored[-1]["step"]) == (0, 100_000)
    assert (messages[-1]["status"], messages[-1]["step"]) == ("finished", 100_000)


def test_what_is_sent_matches_the_schema(server):
    run_id = server.train(stateful(5, regularization={"l2": 1}))["id"]
    messages = server.stream(run_id, smoothing=0.5)
    for message in messages:
        parsed = TypeAdapter(StreamMessage).validate_python(message)
        assert parsed.model_dump(mode="json", exclude_unset=True) == message
    assert {each["type"] for each in messages} == {"metrics", "validation", "histograms", "status"}
    for model, path in ((Metrics, "metrics"), (HistogramList, "histograms")):
        answer = server.call("GET", f"runs/{run_id}/{path}", smoothing=0.5)
        assert model.model_validate(answer).model_dump(exclude_unset=True) == answer


def test_the_longest_messages_fit_a_default_client(server):
    """It refuses a message over 1 MiB. Here every series varies, in small numbers."""
    run_id = server.train(stateful(5000, regularization={"l2": 1e-7}))["id"]
    assert len(column(server.stream(run_id, smoothing=0.9), "metrics", "penalty")) == 50_000


def test_reconnecting_after_the_end_gives_the_rest_once(server):
    run_id = server.start(small(200, histogram_every=7), paused=True)
    with server.socket(run_id) as socket:
        server.call("POST", f"runs/{run_id}/step", {"steps": 70})
        messages = receive(socket, lambda message: is_metrics(message) and message["step"][-1] > 60)
    server.call("POST", f"runs/{run_id}/resume")
    server.wait(run_id)
    messages += server.stream(run_id, after=messages[-1]["step"][-1])
    assert column(messages, "metrics", "step") == list(range(1, 2001))
    assert column(messages, "validation", "step") == server.metrics(run_id)["validation"]["step"]
    assert [step for step in histogram_steps(messages) if 0 < step < 2000] == [*range(7, 2000, 7)]
    assert messages[-1]["status"] == "finished"


def test_after_may_be_ahead_of_the_run(server):
    run_id = server.start(small(), paused=True)
    with server.socket(run_id, after=42) as socket:
        server.call("POST", f"runs/{run_id}/resume")
        messages = receive(socket, is_end)
    assert column(messages, "metrics", "step") == list(range(43, 51))
    assert min(column(messages, "validation", "step") + histogram_steps(messages)) > 42
    assert [message["type"] for message in server.stream(run_id, after=999)] == ["status"]
    assert server.metrics(run_id, after=999)["step"] == []


def test_the_stream_goes_on_when_a_finished_run_does(server):
    run_id = server.start(small(1))
    with server.socket(run_id) as socket:
        receive(socket, is_end)
        server.call("PATCH", f"runs/{run_id}", {"training": {"epochs": 2}})
        assert column(receive(socket, is_end), "metrics", "step") == list(range(11, 21))


def test_a_slowly_paced_run_has_histograms_at_every_iteration(server):
    run_id = server.start(small(1, pace=10))
    assert histogram_steps(server.stream(run_id)) == list(range(11))


def test_thinning_keeps_ends_and_extremes_and_comes_after_smoothing(server):
    run_id = server.train(small(10_000, histogram_every=100))["id"]
    whole = server.metrics(run_id, smoothing=0.99)
    thin = server.metrics(run_id, smoothing=0.99, points=300)
    assert 100 < len(thin["step"]) <= 300
    assert (thin["step"][0], thin["step"][-1]) == (1, 100_000)
    assert (min(thin["cost"]), max(thin["cost"])) == (min(whole["cost"]), max(whole["cost"]))
    assert thin["smooth_cost"] == [whole["smooth_cost"][step - 1] for step in thin["step"]]

    messages = server.stream(run_id, smoothing=0.99, points=300)
    assert column(messages, "metrics", "smooth_cost") == thin["smooth_cost"]
    assert len(histogram_steps(messages)) <= 300
    assert histogram_steps(messages)[-1] == 100_000

    zoomed = server.metrics(run_id, smoothing=0.99, after=70_000, until=70_100, points=300)
    assert zoomed["step"] == list(range(70_001, 70_101))
    np.testing.assert_allclose(zoomed["smooth_cost"], whole["smooth_cost"][70_000:70_100], 1e-6)


def test_live_messages_are_thinned_too(server):
    run_id = server.start(small(30_000), paused=True)
    with server.socket(run_id, points=500) as socket:
        receive(socket, lambda message: True)
        server.call("POST", f"runs/{run_id}/resume")
        messages = receive(socket, is_end)
    steps = column(messages, "metrics", "step")
    assert steps == sorted(set(steps))
    assert steps[-1] == 300_000
    assert len(steps) <= 500 + 6 * sum(map(is_metrics, messages))  # each keeps its own extremes


def test_a_viewer_that_never_reads_holds_up_nobody(server):
    run_id = server.start(small(100_000))  # 20 MB of messages: more than the sockets can buffer
    with server.socket(run_id):
        assert server.stream(run_id, points=100)[-1]["step"] == 1_000_000


def test_every_viewer_is_told_of_every_change(server):
    run_id = server.start(small(), paused=True)
    server.call("POST", f"runs/{run_id}/step", {"steps": 7})

    def told(socket):
        return receive(socket, lambda message: message.get("run"))[-1]["run"]

    with server.socket(run_id) as one, server.socket(run_id, points=10) as other:
        assert told(one) == told(other) == server.call("GET", f"runs/{run_id}")
        for part in ({"name": "Renamed"}, {"optimizer": {"learning_rate": 0.5}}):
            run = server.call("PATCH", f"runs/{run_id}", part)
            assert told(one) == told(other) == run
    assert run["changes"] == [{"step": 7, "settings": {"optimizer.learning_rate": 0.5}}]


def test_deleting_a_run_closes_its_stream(server):
    run_id = server.start(small(ENDLESS, pace=100))
    with server.socket(run_id) as socket:
        receive(socket, is_metrics)
        server.call("DELETE", f"runs/{run_id}")
        with pytest.raises(ConnectionClosed) as closed:
            receive(socket, lambda message: False)
    assert closed.value.rcvd.code == 4404


def test_a_bad_stream_request_is_refused_like_any_other(server):
    run_id = server.start(small(), paused=True)
    for arguments, status in (({"run_id": "nothing"}, 404), ({"run_id": run_id, "after": -1}, 422)):
        with pytest.raises(InvalidStatus) as refused:
            server.socket(**arguments)
        assert refused.value.response.status_code == status
