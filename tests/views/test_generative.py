"""Pictures of autoencoders, GANs and diffusion, against the nets' own answers and NumPy."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from nablab.views import autoencoders, samples
from nablab.views.budget import Budget
from nablab.views.errors import Unsuitable
from tests.servers import strict_json
from tests.views.nets import assert_shows, dense, levels, model, trainer

PLAIN, GAN = {"type": "reconstruction"}, {"type": "gan", "discriminator": [dense(8)]}
DIFFUSION = {"type": "diffusion", "steps": 10, "conditional": True}
ADAM = {"type": "adam", "learning_rate": 0.01}


def autoencoder(data, units, **loss):
    layers = [dense(16), {"type": "latent", "units": units}, dense(16)]
    return model({"id": data}, layers, 200, loss=PLAIN | loss, optimizer=ADAM)


def held_out_images(net):
    return net.dataset.validation.inputs[net.dataset.validation.rows]


def test_the_worst_are_those_with_the_largest_errors():
    net = autoencoder("digits", 4)
    images, view = held_out_images(net), autoencoders.worst(net, Budget.FULL)
    outputs = net.predict(images).outputs
    errors = np.square((outputs - images) / 255).mean((1, 2, 3))
    worst = np.argsort(-errors)[:15]
    np.testing.assert_allclose(view.errors, errors[worst], rtol=1e-3)
    np.testing.assert_array_equal(levels(view.originals.pictures), images[worst])
    np.testing.assert_allclose(levels(view.outputs.pictures), outputs[worst], atol=0.51)
    assert view.usual_error == pytest.approx(np.median(errors), rel=1e-3)


def test_a_denoising_net_is_shown_the_noisy_input():
    net = autoencoder("circle", 2, noise=0.3)
    view = autoencoders.reconstructions(net)
    np.testing.assert_allclose(
        view.outputs.points, net.predict(view.noisy.points).outputs, atol=1e-3
    )
    assert np.std(np.subtract(view.noisy.points, view.originals.points)) > 0.1


@pytest.mark.parametrize("units", [1, 2, 5])
def test_the_map_keeps_most_variance_and_decodes_a_place(units):
    net = autoencoder("digits", units)
    codes, view = net.encode(held_out_images(net)), autoencoders.code_map(net)
    variances = np.linalg.svd(codes - codes.mean(0), compute_uv=False) ** 2
    assert view.variance == pytest.approx(variances[:2].sum() / variances.sum(), abs=2e-3)
    places = np.c_[view.places, np.ones(len(codes))]
    on_the_plane = places @ np.linalg.lstsq(places, codes)[0]
    across, up = (np.array(view.places[7]) - view.range[0]) / np.ptp(view.range)
    decoded = levels(autoencoders.decoding(net, across, up).pictures)
    np.testing.assert_allclose(decoded, net.decode(on_the_plane[7:8]), atol=2)


def test_a_walk_runs_between_two_codes():
    net = autoencoder("digits", 3)
    ends, view = held_out_images(net)[[5, 9]], autoencoders.interpolation(net, 5, 9)
    first, second = net.encode(ends)
    codes = [first + share * (second - first) for share in view.shares]
    pictures = levels(view.examples.pictures)
    np.testing.assert_array_equal(pictures[[0, -1]], ends)
    np.testing.assert_allclose(pictures[1:-1], net.decode(np.array(codes)), atol=0.6)


def test_a_table_gives_rows_under_its_own_columns():
    view = autoencoders.reconstructions(autoencoder("penguins", 2))
    assert np.shape(view.outputs.rows) == (5, len(view.outputs.columns))
    mass = next(i for i, name in enumerate(view.outputs.columns) if "mass" in name)
    assert all(2_000 < row[mass] < 7_000 for row in view.originals.rows + view.outputs.rows)


def test_a_fake_is_pulled_down_the_generators_loss():
    net = model({"id": "moons"}, [dense(8)], loss=GAN, optimizer=ADAM)
    view = samples.contest(net, Budget.LIVE)
    fakes = np.array(view.fakes)

    def real(points):
        return net.predict(points).outputs[:, 0].astype(float)

    slopes = [np.log(real(fakes + h) / real(fakes - h)) / 0.02 for h in 0.01 * np.eye(2)]
    np.testing.assert_allclose(view.pulls, np.transpose(slopes), atol=2e-3)
    np.testing.assert_allclose(fakes, net.sample(len(fakes)).outputs, atol=1e-3)
    side = view.surface.height
    ticks = view.radius * np.linspace(-1 + 1 / side, 1 - 1 / side, side)
    grid = np.stack(np.meshgrid(ticks, -ticks), -1).reshape(-1, 2)
    assert_shows(view.surface, 2 * real(grid).reshape(1, side, side, 1) - 1)


def test_each_sample_gets_its_nearest_training_example():
    net = model({"id": "mnist-small"}, [dense(16)], 100, loss=DIFFUSION, optimizer=ADAM)
    view, train = samples.nearest_examples(net, Budget.FULL), net.dataset.train
    images, made = train.inputs[train.rows], net.sample(15).outputs
    distances = cdist(made.reshape(15, -1), images.reshape(len(images), -1)) / 255
    np.testing.assert_allclose(view.distances, distances.min(1), rtol=1e-3)
    np.testing.assert_array_equal(levels(view.neighbours.pictures), images[distances.argmin(1)])
    assert view.searched == view.total == len(images)


def test_diffusion_runs_from_the_data_to_noise_and_back_to_the_class_asked_for():
    data = {"id": "blobs", "examples": 2_000}
    net = model(data, [dense(32, "relu")] * 2, 600, loss=DIFFUSION, optimizer=ADAM)
    view, train = samples.process(net, Budget.FULL, label=1), net.dataset.train
    own = net.dataset.points[train.rows[train.targets[train.rows] == 1]]
    first, last = view.frames[0], view.frames[-1]
    assert [frame.step for frame in view.frames] == list(range(11))
    for points in (first.forward.points, first.backward.points):
        np.testing.assert_allclose(np.mean(points, 0), own.mean(0), atol=0.1)
    for points in (last.forward.points, last.backward.points):
        np.testing.assert_allclose(np.std(points, 0), net.dataset.points.std(0), rtol=0.2)
    inwards = ((own.mean(0) - view.grid) * view.frames[3].field).sum(1)
    assert (inwards > 0).mean() > 0.9
    assert samples.process(net, Budget.LIVE, label=None).frames[3].field is None


def test_a_net_that_samples_too_slowly_is_refused():
    net = model({"id": "digits"}, [dense(2_800)] * 2, 0, loss={"type": "diffusion", "steps": 1_000})
    with pytest.raises(Unsuitable, match="too slowly"):
        samples.samples(net, Budget.FULL, None, 0)


def every_view(net):
    if net.task.purpose == "compress":
        yield from (autoencoders.reconstructions(net), autoencoders.worst(net, Budget.LIVE))
        yield from (autoencoders.code_map(net), autoencoders.decoding(net, 0, 1))
        yield autoencoders.interpolation(net, 0, 1)
        return
    yield from (
        samples.samples(net, Budget.LIVE, None, 0),
        samples.nearest_examples(net, Budget.LIVE),
    )
    gan = net.spec.loss.type == "gan"
    yield samples.contest(net, Budget.LIVE) if gan else samples.process(net, Budget.LIVE, 0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("loss", [PLAIN, GAN, DIFFUSION], ids=lambda loss: loss["type"])
def test_looking_changes_no_bits_and_survives_overflow(loss):
    layers = [dense(4, "linear"), {"type": "batch_norm"}, dense(3, "linear")]
    watched, alone = (trainer({"id": "moons"}, layers, steps, loss=loss) for steps in (10, 20))
    assert list(every_view(watched.model()))
    watched.advance(10)
    np.testing.assert_equal(watched.checkpoint(), alone.checkpoint())
    net = watched.model()
    for name, array in net.parameters.items():
        array *= 1e30 if name.endswith(".W") else 1
    for view in every_view(net):
        type(view).model_validate(strict_json(view.model_dump_json()))
