"""Which layers fit at a place in a net."""

import pytest

GRU = {"type": "gru"}


@pytest.mark.parametrize(
    ("data", "layers", "path", "fitting", "others"),
    [
        ("xor", [], "layers.0", "dense dropout residual", "conv attention embedding gru"),
        ("digits", [], "layers.0", "conv patches gru max_pool", "attention embedding"),
        ("digits", [{"type": "patches"}], "layers.1", "transformer conv1d", "conv patches"),
        ("sort", [GRU], "layers.0", "embedding attention", "flatten batch_norm"),
        ("sort", [{"type": "residual", "layers": [GRU]}], "layers.0.layers.1", "gru", "embedding"),
        ("recall", [GRU], "layers.1", "attention dense", "conv"),
    ],
)
def test_the_layers_that_fit(server, data, layers, path, fitting, others):
    gap = {"spec": {"data": {"id": data}, "layers": layers}, "path": path}
    misfits = server.http.post("/api/layers/misfits", json=gap).json()
    assert set(others.split()) <= misfits.keys()
    assert not misfits.keys() & fitting.split()


@pytest.mark.parametrize("path", ["layers.1", "layers.-1", "layers", "seed.0", "", "layers.²"])
def test_a_path_that_is_no_place_for_a_layer_is_refused(server, path):
    gap = {"spec": {"data": {"id": "xor"}, "layers": []}, "path": path}
    assert server.http.post("/api/layers/misfits", json=gap).status_code == 422
