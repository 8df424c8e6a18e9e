"""Several numbers, tags, forecasts, and text beside columns: from the upload to the exports."""

import csv
import io
import json

import numpy as np
import pytest
from sklearn import metrics as oracle

from nablab.data import CATALOGUE, InputError, load, outline
from nablab.data.description import Description
from nablab.data.uploads.future import later_dates
from nablab.data.uploads.intake import take_in
from nablab.export.interface import Interface
from nablab.export.onnx_model import onnx_file
from nablab.export.scripts import numpy_script, pytorch_script
from nablab.spec import DataSpec, SpecError
from tests.export.judging import imported, needs_torch, session
from tests.export.nets import layer, trained
from tests.server.conftest import server, shared_server  # noqa: F401 (fixtures)

RANDOM = np.random.default_rng(0)
START = np.datetime64("2024-01-01")
NET = {
    "layers": [layer("dense", units=16, activation="tanh")],
    "optimizer": {"type": "adam", "learning_rate": 0.02},
    "training": {"epochs": 100},
}


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def place(n):
    x, y = RANDOM.normal(size=2).round(3).tolist()
    tags = [tag for tag, has in {"right": x > 0, "up": y > 0, "far": abs(x) > 1}.items() if has]
    mood, filler = RANDOM.choice(["lovely", "awful"]), RANDOM.choice(["room", "view", "bed"])
    return {
        "x": x,
        "y": y,
        "review": f"the {filler} was {mood} on night {n}",
        "heat": round(1000 + 300 * x, 2),
        "cool": round(0.01 * (y + x * x), 5),
        "price": round(x + 2 * (mood == "lovely"), 3),
        "tags": ";".join(tags),
    }


def shop(name, level, days):
    promo = RANDOM.integers(2, size=days + 2)  # it lifts sales two days later
    return [
        {
            "day": str(START + day),
            "shop": name,
            "promo": int(promo[day + 2]),
            "sky": ("sun", "rain", "snow")[day % 3],
            "visits": round(level / 10 + day + RANDOM.normal(), 3),
            "sales": round(level + 20 * promo[day] + RANDOM.normal(), 3),
        }
        for day in range(days)
    ]


PLACES = [place(n) for n in range(400)]
SHOPS = shop("north", 100, 200) + shop("south", 5000, 190)
SERIES = {"target": "sales", "length": 4, "horizon": 2, "series_by": ["shop"]}
SHAPES = {
    "numbers": (PLACES, {"target": ["cool", "heat"], "inputs": ["x", "y"]}),
    "tags": (PLACES, {"inputs": ["x", "y"]}),
    "text": (PLACES, {"target": "price", "text": "review", "inputs": ["x", "tags"]}),
    "series": (SHOPS, SERIES | {"inputs": ["promo", "sky"]}),
    "two series": (SHOPS, SERIES | {"target": ["sales", "visits"], "horizon": 3}),
    "values": (SHOPS, SERIES | {"inputs": ["promo"], "forecast": "value"}),
}


def data_of(shape, **more):
    rows, data = SHAPES[shape]
    return {"id": take_in(as_csv(rows), "table.csv"), **data, **more}


def raw_of(shape):
    rows = SHAPES[shape][0]
    return [rows[n : n + 4] for n in (0, 50, 300)] if rows is SHOPS else rows[:5]


def scored(shape):
    """A trained net, its scores, and the validation rows with what it predicts for them."""
    model = trained({"data": data_of(shape), **NET}, steps=300)
    held = model.dataset.validation
    rows = [PLACES[row] for row in held.rows]
    return model, model.task.evaluate(model, held), rows, model.predict(rows)


def test_several_numbers_are_scored_as_by_scikit_learn(home):
    model, seen, rows, answer = scored("numbers")
    truth = [[row["cool"], row["heat"]] for row in rows]
    assert answer.labels == answer.outputs.tolist()
    assert seen.accuracy == pytest.approx(oracle.r2_score(truth, answer.outputs))
    assert seen.accuracy == pytest.approx(model.scores(model.dataset.validation).accuracy, abs=1e-5)
    assert 0.9 < seen.interval[0] < seen.accuracy < seen.interval[1] < 1
    assert [one.name for one in seen.targets] == ["cool", "heat"]
    for name, score in {
        "r2": oracle.r2_score,
        "mae": oracle.mean_absolute_error,
        "rmse": oracle.root_mean_squared_error,
    }.items():
        expected = score(truth, answer.outputs, multioutput="raw_values")
        assert [getattr(one, name) for one in seen.targets] == pytest.approx(expected, rel=1e-4)
    assert seen.rmse is None


def test_tags_are_scored_as_by_scikit_learn(home):
    model, seen, rows, answer = scored("tags")
    names = [one.label for one in seen.classes]
    assert names == ["far", "right", "up"]
    truth = [[name in row["tags"].split(";") for name in names] for row in rows]
    given = [[name in labels for name in names] for labels in answer.labels]
    assert given == (answer.outputs > 0.5).tolist()
    assert seen.accuracy == pytest.approx(oracle.accuracy_score(truth, given))
    assert seen.accuracy == pytest.approx(model.scores(model.dataset.validation).accuracy, abs=1e-5)
    assert seen.baseline < 0.3 < 0.85 < seen.accuracy
    own = [[one.precision, one.recall, one.f1, one.examples] for one in seen.classes]
    np.testing.assert_allclose(
        np.transpose(own), oracle.precision_recall_fscore_support(truth, given)
    )


@pytest.mark.parametrize(
    "write", [", ".join, "|".join, repr, json.dumps, lambda tags: ";".join(tags).upper()]
)
def test_tags_are_found_however_they_are_listed(home, write):
    rows = [
        {"x": row["x"], "tags": write([*filter(None, row["tags"].split(";"))])} for row in PLACES
    ]
    rows[0]["tags"] = "NA"
    entry = CATALOGUE[take_in(as_csv(rows), "tags.csv")]
    assert (entry.task, sorted(map(str.lower, entry.targets))) == (
        "multilabel",
        ["far", "right", "up"],
    )
    assert entry.train_examples + entry.validation_examples + entry.test_examples == len(rows) - 1


@pytest.mark.parametrize(
    "cells", [["Paris, France", "Lyon, France", "Bern"], ["1,5 l", "2 l", "x"]]
)
def test_a_comma_alone_makes_no_tags(home, cells):
    rows = [{"x": row["x"], "kind": cells[n % 3]} for n, row in enumerate(PLACES)]
    assert CATALOGUE[take_in(as_csv(rows), "kinds.csv")].columns[1].type != "tags"


def test_text_and_columns_together_tell_what_neither_does(home):
    model, seen, *_ = scored("text")
    assert seen.accuracy > 0.95
    for alone in ({"text": None}, {"inputs": ["review"]}):
        other = trained({"data": data_of("text", **alone), **NET}, steps=300)
        assert other.scores(other.dataset.validation).accuracy < 0.7
    words = {one["category"] for one in model.dataset.recipe["inputs"]}
    assert not words & {str(row) for row in model.dataset.validation.rows}


@pytest.mark.parametrize("more", [{}, {"folds": 3, "fold": 2}, {"horizon": 9}])
def test_no_window_forecasts_a_date_of_a_later_part(home, more):
    rows = [row | {"sales": int(np.datetime64(row["day"]).astype(int))} for row in SHOPS]
    spec = DataSpec(**data_of("series", id=take_in(as_csv(rows), "days.csv"), **more))
    data = load(spec, 0)
    splits = data.train, data.validation, data.test
    train, validation, test = (data.targets_of(one, one.rows).round() for one in splits)
    assert train.max() + 1 == validation.min() <= validation.max() < test.min()
    assert len(data.train.rows) == outline(spec).train_examples


def test_a_forecast_uses_the_further_columns(home):
    model = trained({"data": data_of("series"), **NET}, steps=300)
    seen = model.task.evaluate(model, model.dataset.validation)
    assert [one.name for one in seen.targets] == ["sales +1", "sales +2"]
    assert all(one.rmse < 0.3 * one.baseline_rmse for one in seen.targets)
    window = [dict(row) for row in SHOPS[220:224]]
    expected = [row["sales"] for row in SHOPS[224:226]]
    assert model.predict([window]).labels[0] == pytest.approx(expected, abs=6)
    window[1]["sales"] = None
    with pytest.raises(InputError, match=r"inputs\[0\]\[1\]\['sales'\], a number is missing"):
        model.predict([window])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("write", [numpy_script, pytest.param(pytorch_script, marks=needs_torch)])
def test_exports_predict_and_score_as_the_run_does(home, shape, write):
    linear = {"layers": []} if write is numpy_script else {}  # it has no layers over steps
    model, raw = trained({"data": data_of(shape), **NET, **linear}, steps=20), raw_of(shape)
    dataset, script = model.dataset, imported(write(model, "examples.npz"))
    if shape == "two series":
        raw = [[[row["sales"], row["visits"]] for row in window] for window in raw]
    np.testing.assert_allclose(script.predict(raw), model.predict(raw).outputs, 1e-5, 1e-5)
    np.testing.assert_allclose(Description.of(dataset).dataset().encode(raw), dataset.encode(raw))
    net = script.load_net() if write is pytorch_script else script.unpack(script.WEIGHTS)
    cost = script.evaluate(net, script.load_examples())
    assert cost == pytest.approx(model.scores(dataset.validation).cost, rel=1e-3)
    numbers = Interface(dataset).examples(dataset.train, 5)[0]
    [answers] = session(onnx_file(model)).run(None, {"inputs": numbers})
    np.testing.assert_allclose(answers, script.predict(numbers), 1e-4, 1e-4)


@pytest.mark.parametrize(
    ("shape", "change", "message"),
    [
        ("numbers", {"target": ["heat", "tags"]}, "Only numbers"),
        ("numbers", {"target": ["heat", "heat"]}, "each once"),
        ("series", {"target": []}, "need a target"),
        ("numbers", {"inputs": ["heat"]}, "just copy"),
        ("numbers", {"inputs": ["heet"]}, "Did you mean “heat”"),
        ("text", {"horizon": 2}, "Only a series"),
        ("series", {"horizon": 200}, "fewer steps ahead"),
        ("series", {"horizon": 120}, "fewer steps ahead"),
        ("series", {"target": "sky", "inputs": None}, "isn't numbers"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(home, shape, change, message):
    with pytest.raises(SpecError, match=message):
        outline(DataSpec(**data_of(shape, **change)))


@pytest.mark.parametrize(
    ("past", "future"),
    [
        ("2023-11-01 2023-12-01 2024-01-01", "2024-02-01 2024-03-01"),
        ("2023-10-31 2023-11-30 2023-12-31", "2024-01-31 2024-02-29"),
        ("2020-07-01 2021-07-01 2022-07-01", "2023-07-01 2024-07-01"),
        ("2024-01-01 2024-01-08 2024-01-22", "2024-01-29 2024-02-05"),
        (
            "2024-01-05 2024-01-08 2024-01-09 2024-01-10 2024-01-11 2024-01-12",
            "2024-01-15 2024-01-16",
        ),
        ("2024-01-01T22:00 2024-01-01T23:00", "2024-01-02T00:00:00 2024-01-02T01:00:00"),
    ],
)
def test_the_future_keeps_the_spacing_of_the_dates(past, future):
    days = np.array(past.split(), "datetime64[s]").astype(float) / 86_400
    assert later_dates(days, 2) == [date.replace("T", " ") for date in future.split()]


@pytest.mark.parametrize("shape", SHAPES)
def test_tabs_tables_and_the_report_over_http(server, shape):  # noqa: F811
    rows, data = SHAPES[shape]
    entry = server.http.post("/api/datasets", files={"file": ("t.csv", as_csv(rows))}).json()
    spec = {"data": {"id": entry["id"], **data}, **NET, "training": {"epochs": 2}}
    run = f"runs/{server.train(spec)['id']}"
    for view in server.call("POST", "check", spec)["views"]:
        assert server.call("GET", f"{run}/views/{view.lower()}")["view"]
    for path in ("export/html", "export/model", "findings", "evaluation?split=test"):
        assert server.http.get(f"/api/{run}/{path}").status_code == 200, path

    def table(**request):
        response = server.http.post(f"/api/{run}/table/predict", **request)
        assert response.status_code == 200, response.text
        return list(csv.DictReader(response.text.splitlines()))

    answer = table(files={"file": ("new.csv", as_csv(rows[::-1]))})
    if rows is PLACES:
        [labels] = server.call("POST", f"{run}/predict", {"inputs": rows[-1:]})["labels"]
        if shape == "tags":
            assert answer[0]["prediction"] == ";".join(labels)
        else:
            cells = [cell for name, cell in answer[0].items() if name.startswith("predict")]
            assert [*map(float, cells)] == pytest.approx(np.ravel(labels), rel=1e-5)
        return
    assert answer == table()
    south = server.call("GET", f"{run}/views/forecast", series=1)["view"]
    assert south["series"] == ["north", "south"]
    assert min(south["truth"]) > 4900
    np.testing.assert_allclose(south["repeated"][1:], south["truth"][:-1], rtol=1e-6)
    horizon = data["horizon"]
    expected = [
        (shop, str(START + end + n))
        for shop, end in (("north", 200), ("south", 190))
        for n in range(horizon)
    ]
    assert [(row["shop"], row["day"]) for row in answer] == expected
    [labels] = server.call("POST", f"{run}/predict", {"inputs": [rows[-4:]]})["labels"]
    cells = [row[name] for row in answer[horizon:] for name in row if name.startswith("predict")]
    assert [*map(float, cells)] == pytest.approx(labels, rel=1e-5)
