from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from nablab.training import Trainer
from nablab.views import results
from nablab.views.budget import Budget
from tests.views.nets import affine, levels, model, scaled, softmax


@pytest.fixture(scope="module")
def judged():
    """A net that is often wrong, its validation images, their labels and its probabilities."""
    net = model({"id": "digits", "validation": 0.7}, steps=60)
    split = net.dataset.validation
    images = split.inputs[split.rows]
    return (
        net,
        images,
        split.targets[split.rows],
        softmax(affine(net, 1, scaled(net.dataset, images))),
    )


def test_the_matrix_counts_some_while_training_and_all_once_halted(judged):
    net, images, truth, p = judged
    for budget, examples in ((Budget.LIVE, 1000), (Budget.FULL, len(images))):
        expected = np.zeros((10, 10), int)
        np.add.at(expected, (truth[:examples], p[:examples].argmax(axis=1)), 1)
        view = results.confusion(net, budget)
        assert (view.split, view.examples, view.total) == ("validation", examples, len(images))
        assert view.counts == expected.tolist()
    assert np.trace(view.counts) / view.total == pytest.approx(
        net.scores(net.dataset.validation).accuracy
    )


def test_galleries(judged):
    net, images, truth, p = judged
    predicted, confidence = p.argmax(axis=1), p.max(axis=1)
    wrong = np.flatnonzero(predicted != truth)
    cell = truth[wrong[0]], predicted[wrong[0]]
    in_cell = np.flatnonzero((truth == cell[0]) & (predicted == cell[1]))
    cases = [
        (results.samples(net), range(30)),
        (results.mistakes(net, Budget.FULL), sorted(wrong, key=lambda n: -confidence[n])),
        (results.mistakes(net, Budget.FULL, cell), sorted(in_cell, key=lambda n: -confidence[n])),
        (results.mistakes(net, Budget.FULL, (10, 10)), []),
    ]
    for gallery, expected in cases:
        shown = list(expected[:30])
        assert gallery.matches == len(expected)
        assert [(v.example, v.truth, v.predicted) for v in gallery.verdicts] == [
            (n, truth[n], predicted[n]) for n in shown
        ]
        assert [v.confidence for v in gallery.verdicts] == pytest.approx(
            confidence[shown], abs=1e-5
        )
        assert np.array_equal(levels(gallery.pictures), images[shown])


def test_one_pass_serves_the_matrix_and_its_cells(monkeypatch):
    net = model({"id": "digits"})
    counts = results.confusion(net, Budget.FULL).counts
    monkeypatch.setattr(net, "classify", None)
    assert results.mistakes(net, Budget.FULL, (3, 3)).matches == counts[3][3]


def test_with_nothing_held_out_it_says_that_it_judges_training_examples():
    net = model({"id": "breast-cancer", "validation": 0})
    train, view = net.dataset.train, results.confusion(net, Budget.FULL)
    positive = affine(net, 1, train.inputs)[:, 0] > 0
    assert (view.split, view.examples) == ("training", 569)
    assert view.counts[0][1] == np.sum(positive & (train.targets == 0))


def test_predicted_against_true_is_in_the_targets_units():
    net = model({"id": "plane"})
    raw = model({"id": "plane", "normalize": "none"}, steps=0).dataset
    known, rows = raw.train.targets[raw.train.rows], raw.validation.rows
    z = affine(net, 1, net.dataset.validation.inputs[rows])[:, 0]
    view = results.fit(net, Budget.FULL)
    assert view.truth == pytest.approx(raw.validation.targets[rows], abs=1e-5)
    assert view.predicted == pytest.approx(z * known.std() + known.mean(), abs=1e-5)


def test_the_matrix_of_a_thousand_classes_is_small_and_names_the_worst_confusions():
    net = model({"id": "digits"}, steps=0)
    data, targets = net.dataset, np.arange(len(net.dataset.train.targets), dtype=np.int32) % 1000
    outline = replace(data.outline, classes=tuple(range(1000)))
    train = held = replace(data.train, targets=targets)
    net = Trainer(net.spec, replace(data, outline=outline, train=train, validation=held)).model()
    seen = results.confusion(net, Budget.FULL)
    truth, said = targets[held.rows], net.classify(held.inputs, held.rows)[1]
    counts = confusion_matrix(truth, said, labels=range(1000))
    assert (seen.counts, seen.right, seen.heat.width) == (None, counts.trace(), 100)
    assert len(seen.model_dump_json()) < 20_000
    np.fill_diagonal(counts, 0)
    assert [counts[one.truth, one.predicted] for one in seen.worst] == [
        one.count for one in seen.worst
    ]
    assert [one.count for one in seen.worst] == np.sort(counts, None)[:-21:-1].tolist()
