import tracemalloc

import jax
import numpy as np
import pytest

from nablab.data.dataset import Trials
from nablab.spec import RunSpec
from nablab.tasks.one_shot import one_shot_hits
from nablab.training.data_loader import augmented
from tests import oracle
from tests.training.nets import dense, layer, trainer, weights


@pytest.mark.parametrize("kind", ["rnn", "gru", "lstm"])
def test_padding_affects_nothing_in_either_direction(kind):
    one = trainer(data={"id": "lookahead"}, layers=[layer(kind, units=5, bidirectional=True)] * 2)
    one.advance(3)
    bare = np.int32([[1, 0, 2, 1, 1]])
    padded = np.pad(bare, ((0, 0), (0, 3)), constant_values=-1)
    first, second = (one.model().fitted_to(x).classify(x)[0][0, :5] for x in (bare, padded))
    np.testing.assert_allclose(first, second, atol=1e-6)


def test_text_of_any_length_is_continued_as_it_would_be_alone():
    one = trainer(data={"id": "first-names"}, layers=[layer("embedding"), layer("lstm")])
    one.advance(200)
    texts = ["el", "mar" * 20, "jo"]
    together = one.model().predict(texts)
    for text, output, label in zip(texts, together.outputs, together.labels, strict=True):
        np.testing.assert_allclose(one.model().predict([text]).outputs[0], output, atol=1e-5)
        assert label == one.dataset.outline.classes[output.argmax()]


def test_one_long_text_among_many_short_ones_takes_little_memory():
    model = trainer(data={"id": "first-names"}).model()
    texts = ["el", "jo", "b"] * 400 + ["mar" * 600]  # padded, their outputs are 230 MB
    alone = model.predict(texts[:3])
    tracemalloc.start()
    together = model.predict(texts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert together.labels[:-1] == alone.labels * 400
    np.testing.assert_allclose(together.outputs[:-1], alone.outputs * 400, atol=1e-6)
    assert peak < 200e6


def test_the_input_gradient_matches_jax():
    one = trainer(data={"id": "digits"}, layers=[dense(7)])
    p, images = weights(one), one.dataset.train.inputs[:3]

    def score(x):
        return (jax.numpy.tanh(x.ravel() @ p["1.W"].T + p["1.b"]) @ p["2.W"].T)[4]

    expected = jax.vmap(jax.grad(score))((images - one.dataset.offset) * one.dataset.scale)
    np.testing.assert_allclose(one.model().input_gradient(images, 4), expected, atol=1e-6)


def augment(images, step=0, **how):
    spec = RunSpec.model_validate({"data": {"id": "digits"}, "augmentation": how})
    return augmented(np.array(images, "f", order="C"), spec, np.array([step]))


def test_shifts_and_flips_move_whole_pixels_and_cover_every_choice():
    image = np.random.default_rng(0).normal(size=(5, 6, 3)).astype("f")
    framed = np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge")
    shifted = [framed[i : i + 5, j : j + 6] for i in range(3) for j in range(3)]
    expected = {view.tobytes() for one in shifted for view in (one, one[:, ::-1])}
    assert {one.tobytes() for one in augment([image] * 400, shift=1, flip=True)} == expected
    assert (augment([image] * 9, 1, shift=1) != augment([image] * 9, 2, shift=1)).any()


def test_rotation_turns_about_the_centre_by_up_to_the_angle():
    ramp = np.broadcast_to(np.arange(-4.0, 5)[None, None, :, None], (300, 9, 9, 1))
    turned = augment(ramp, rotation=20)[..., 0]
    cosine, sine = turned[:, 4, 5], turned[:, 5, 4]
    np.testing.assert_allclose(np.hypot(cosine, sine), 1, atol=1e-5)
    angles = np.degrees(np.arctan2(sine, cosine))
    assert -20.01 < angles.min() < -19
    assert 19 < angles.max() < 20.01


def test_only_training_images_are_augmented():
    plain, shaken = (trainer(data={"id": "digits"}, augmentation={"shift": n}) for n in (0, 3))
    assert plain.scores("validation") == shaken.scores("validation")
    assert plain.advance(1).cost != shaken.advance(1).cost


def test_a_one_shot_batch_has_several_examples_each_of_several_identities():
    one = trainer(data={"id": "digits"}, loss={"type": "triplet"}, training={"batch_size": 20})
    train, rows, seen = one.dataset.train, np.zeros(20, np.int64), set()
    batches = one.model().task.sampler(train, 20, training=True)
    for step in range(1500):
        batches.record(rows, np.array([step]))
        identities = train.targets[rows].reshape(4, 5)
        assert (identities == identities[0]).all()
        assert (len(set(identities[0])), len(set(rows))) == (5, 20)
        seen.update(rows)
    assert seen == set(train.rows)
    assert one.steps_per_epoch == -(-len(train.rows) // 20)


@pytest.mark.parametrize("loss", [{"type": "triplet"}, {"type": "pair", "distance": "chi_squared"}])
def test_one_shot_accuracy_matches_the_predicted_embeddings(loss):
    one = trainer(data={"id": "digits"}, layers=[dense(20)], loss=loss, output={"units": 6})
    one.advance(50)
    split, p = one.dataset.validation, weights(one)
    e, trials = one.model().predict(split.inputs).outputs, split.trials
    distance = oracle.DISTANCES[loss.get("distance", "squared")]
    z = distance(e[trials.queries][:, :, None], e[trials.support][:, None]) @ p.get(
        "pair.w", -np.ones(6)
    )
    expected = (z.argmax(-1) == trials.answers).mean()
    assert one.scores("validation").accuracy == pytest.approx(expected, abs=2e-3)


def test_a_tie_is_not_counted_as_correct():
    trials = Trials(np.array([[0, 1]]), np.array([[2, 3]]), np.array([[0, 1]]))
    assert not one_shot_hits(trials, lambda rows: np.ones((4, 3)), lambda a, b: a @ b.T).any()
