"""The views of Siamese nets, against an encoder in plain NumPy."""

import numpy as np
import pytest

from nablab.views.budget import Budget
from nablab.views.drawing import as_digit
from nablab.views.preview import preview
from nablab.views.siamese import embedding, one_shot, pairs, recognition, triplets
from tests.views.nets import affine, levels, model, scaled


@pytest.fixture(scope="module", params=["triplet", "pair"])
def net(request):
    return model({"id": "digits"}, loss={"type": request.param}, output={"units": 6})


def embed(net, images):
    z = affine(net, "1", scaled(net.dataset, images))
    if net.spec.loss.type == "pair":
        return 1 / (1 + np.exp(-z))
    return z / np.linalg.norm(z, axis=1, keepdims=True)


def distances(net, these, those):
    differences = embed(net, these)[:, None] - embed(net, those)
    if net.spec.loss.type == "pair":
        return -np.abs(differences) @ net.parameters["pair.w"] - net.parameters["pair.b"]
    return (differences**2).sum(axis=2)


def pool(net):
    """While training: a hundred pictures, shared among the three digits that are held out."""
    split = net.dataset.validation
    labels = split.targets[split.rows]
    rows = np.concatenate([split.rows[labels == label][:33] for label in set(labels)])
    images, labels = split.inputs[rows], split.targets[rows]
    return distances(net, images, images), labels[:, None] == labels


def test_the_map_shows_identities_that_were_never_trained_on(net):
    seen, train = embedding(net), net.dataset.train
    assert set(seen.identities).isdisjoint(train.targets[train.rows])
    assert preview(net.dataset, net.spec).album.examples == seen.examples
    points = embed(net, levels(seen.pictures))
    expected = np.linalg.norm(points[:, None] - points, axis=2)
    assert np.array(seen.distances) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("budget", Budget)
def test_the_net_and_raw_pixels_face_the_same_trials(net, budget):
    seen, split = one_shot(net, budget), net.dataset.validation
    by_net = by_pixels = 0
    for n in range(seen.trials // seen.ways):
        support, queries = (
            split.inputs[r[n]] for r in (split.trials.support, split.trials.queries)
        )
        raw = ((queries[:, None].astype(int) - support) ** 2).sum(axis=(2, 3, 4))
        by_pixels += (raw.argmin(1) == split.trials.answers[n]).sum()
        by_net += (distances(net, queries, support).argmin(1) == split.trials.answers[n]).sum()
    assert seen.accuracy == pytest.approx(by_net / seen.trials, abs=1e-3)
    assert seen.raw_pixels == pytest.approx(by_pixels / seen.trials, abs=1e-3)
    assert (seen.trials == split.trials.answers.size) == (budget is Budget.FULL)


def test_every_pair_is_counted_once_and_judged_by_the_threshold(net):
    seen, (apart, alike) = pairs(net, Budget.LIVE), pool(net)
    same, different = apart[np.triu(alike, 1)], apart[np.triu(~alike, 1)]
    for counts, expected in ((seen.same, same), (seen.different, different)):
        assert sum(counts) == len(expected)
        assert counts == pytest.approx(np.histogram(expected, seen.edges)[0], abs=1)
    assert seen.same_accepted == pytest.approx((same < seen.threshold).mean(), abs=1e-3)
    assert seen.different_rejected == pytest.approx((different > seen.threshold).mean(), abs=1e-3)
    if net.spec.loss.type == "pair":
        assert seen.threshold == 0
    else:
        best = max((same <= cut).mean() + (different > cut).mean() for cut in same)
        assert seen.same_accepted + seen.different_rejected == pytest.approx(best, abs=1e-3)


def test_no_triplet_is_harder_than_the_first(net):
    seen, (apart, alike) = triplets(net, Budget.LIVE), pool(net)
    for three, expected in zip(np.split(levels(seen.pictures), 3), seen.distances, strict=True):
        assert distances(net, three[:1], three[1:])[0] == pytest.approx(expected, abs=1e-4)
    worst = max(row[own].max() - row[~own].min() for row, own in zip(apart, alike, strict=True))
    assert np.subtract(*seen.distances[0]) == pytest.approx(worst, abs=1e-4)


def test_examples_drawings_and_images_on_paper_can_all_be_matched(net):
    split, stroke = net.dataset.validation, (((0.0, 0.0), (3.0, 40.0)),)
    first, second = split.inputs[split.rows[:2]]
    seen = recognition(net, Budget.LIVE, [1, stroke, (255 - first).tolist(), first.tolist()])
    images = np.stack([second, as_digit(stroke, net.dataset.outline), first, first])
    assert (levels(seen.pictures) == images).all()
    assert seen.distances == pytest.approx(distances(net, images[3:], images[:3])[0], abs=1e-4)
