"""Several numbers, tags and forecasts in the library."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as oracle

import nablab
from tests.tasks.test_real_tables import PLACES, SERIES, SHOPS

pytestmark = [pytest.mark.usefixtures("home"), pytest.mark.filterwarnings("ignore::UserWarning")]

FRAME, NAMES = pd.DataFrame(PLACES), ["heat", "cool"]
X, Y = FRAME[["x", "y"]], FRAME[NAMES]
QUICK = {"layers": [16], "epochs": 30, "learning_rate": 0.02}


@pytest.mark.parametrize(
    ("inputs", "y"), [(X.to_numpy(), Y.to_numpy()), (X, Y), (FRAME[["x", "y", *NAMES]], NAMES)]
)
def test_several_numbers(inputs, y, tmp_path):
    model = nablab.load(nablab.fit(inputs, y, **QUICK).save(tmp_path / "net.safetensors"))
    expected = oracle.r2_score(Y, model.predict(inputs), multioutput="raw_values")
    assert [one["r2"] for one in model.evaluate(inputs, y)["targets"]] == pytest.approx(expected)
    assert min(expected) > 0.9
    assert len(model.fit(inputs, y, epochs=1).history["cost"]) == 31 * 9


def test_tags_may_be_lists(tmp_path):
    tags = [[*filter(None, cell.split(";"))] for cell in FRAME["tags"]]
    frame = X.assign(tags=tags)
    model = nablab.load(nablab.fit(frame, "tags", **QUICK).save(tmp_path / "net.safetensors"))
    assert model.classes == ["far", "right", "up"]
    right = [set(own) == set(given) for own, given in zip(tags, model.predict(X), strict=True)]
    assert (
        model.evaluate(frame)["accuracy"]
        == model.evaluate(X, tags)["accuracy"]
        == np.mean(right)
        > 0.8
    )
    assert model.predict_proba(X).shape == (400, 3)
    assert len(model.fit(frame, "tags", epochs=1).history["cost"]) == 31 * 9


def test_a_saved_forecast_continues_a_table(tmp_path):
    frame = pd.DataFrame(SHOPS)
    model = nablab.fit(frame, data=SERIES | {"inputs": ["promo"]}, epochs=1)
    own = model.forecast()
    later = nablab.load(model.save(tmp_path / "net.safetensors")).forecast(frame)
    assert later["day"] == own["day"] == ["2024-07-19", "2024-07-20", "2024-07-09", "2024-07-10"]
    np.testing.assert_allclose(later["prediction"], own["prediction"])
