"""Autoencoders, GANs and diffusion, against their formulas written out in JAX and NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import wasserstein_distance

from nablab.data import Split
from nablab.spec import RunSpec, SpecError
from nablab.tasks import Unsupported
from nablab.tasks.diffusion import cosine_schedule
from nablab.tasks.generative import SlicedDistance, examples_of, normal_noise
from nablab.training import Trainer, check, load_data
from nablab.training.state import ProbeStep, TrainState
from nablab.views.walk.stops import walk

TANH = {"type": "dense", "units": 5, "activation": "tanh"}
NETS = {
    "plain": {"layers": [TANH, {"type": "latent"}, TANH], "loss": {"type": "reconstruction"}},
    "variational": {
        "layers": [TANH, {"type": "latent", "variational": True, "beta": 0.7}, TANH],
        "loss": {"type": "reconstruction", "noise": 0.3},
    },
    "gan": {"layers": [TANH], "loss": {"type": "gan", "noise_size": 3, "discriminator": [TANH]}},
    "diffusion": {"layers": [TANH], "loss": {"type": "diffusion", "steps": 6, "conditional": True}},
}


def trainer_of(net, data="ring", **more):
    given = NETS.get(net, {}) | {
        "data": {"id": data} if isinstance(data, str) else data,
        "optimizer": {"type": "sgd", "learning_rate": 0.05},
        "training": {"batch_size": 16, "steps": 40},
    }
    spec = check(RunSpec.model_validate(given | more)).spec
    return Trainer(spec, load_data(spec))


def next_step(trainer):
    """The weights, and a reader of the values that the next step will have."""
    step = ProbeStep(TrainState.of(trainer))
    step.forward()
    model = trainer.model()
    return model.parameters, model.task, lambda node: np.moveaxis(step.run[node], -1, 0)


def dense(p, name, a):
    return a @ p[f"{name}.W"].T + p[f"{name}.b"]


def descended(p, cost, prefixes):
    gradient = jax.grad(cost)(p)
    return p | {name: p[name] - 0.05 * gradient[name] for name in p if name[0] in prefixes}


def assert_same_weights(trainer, expected):
    for name, array in trainer.model().parameters.items():
        np.testing.assert_allclose(array, expected[name], atol=2e-5, err_msg=name)


def test_a_variational_step_descends_the_elbo_of_the_clean_pixels():
    trainer = trainer_of("variational", "digits")
    p, task, value = next_step(trainer)
    x, data = value(task.x), trainer.dataset
    pixels = (x / data.scale + data.offset).reshape(16, -1) / 255
    noises = [n for n in task.x.graph.nodes if type(n).__name__ == "Noise"]
    on_input, on_code = map(value, noises)

    def terms(p):
        a = jnp.tanh(dense(p, "1", (x + 0.3 * on_input).reshape(16, -1)))
        mean, log_variance = dense(p, "2", a), dense(p, "2.variance", a)
        z = dense(p, "4", jnp.tanh(dense(p, "3", mean + jnp.exp(log_variance / 2) * on_code)))
        divergence = (mean**2 + jnp.exp(log_variance) - 1 - log_variance) / 2
        return (jax.nn.softplus(z) - pixels * z).sum(1).mean(), divergence.sum(1).mean()

    series = trainer.advance(1).series
    first, second = terms(p)
    found = [series[name][0] for name in ("reconstruction_cost", "kl_divergence", "cost")]
    np.testing.assert_allclose(found, [first, second, first + 0.7 * second], rtol=1e-4)
    assert_same_weights(trainer, descended(p, lambda p: terms(p)[0] + 0.7 * terms(p)[1], "1234"))


def test_a_gan_step_updates_the_discriminator_and_then_the_generator():
    trainer = trainer_of("gan")
    p, task, value = next_step(trainer)
    x, z = value(task.x), value(task.noise)

    def judge(p, a):
        return dense(p, "D.2", jnp.tanh(dense(p, "D.1", a)))

    def fake(p):
        return judge(p, dense(p, "2", jnp.tanh(dense(p, "1", z))))

    def caught(p):
        return (jax.nn.softplus(-judge(p, x)) + jax.nn.softplus(fake(p))).mean()

    def fooled(p):
        return jax.nn.softplus(-fake(p)).mean()

    series = trainer.advance(1).series
    found = series["discriminator_cost"][0], series["cost"][0]
    np.testing.assert_allclose(found, [caught(p), fooled(p)], rtol=1e-5)
    assert_same_weights(trainer, descended(descended(p, caught, "D"), fooled, "12"))

    model = trainer.model()
    scores, gradients = task.judged(model, x)
    expected = jax.grad(lambda x: judge(model.parameters, x).sum())(x)
    np.testing.assert_allclose(gradients, expected, atol=1e-5)
    np.testing.assert_allclose(scores, judge(model.parameters, x)[:, 0], atol=1e-5)


def denoise(p, noisy, t, classes):
    angles = (t / 6)[:, None] * np.pi / 2 * 32 ** (np.arange(8) / 7)
    told = np.hstack([np.sin(angles), np.cos(angles), np.eye(8)[classes]])
    a = jnp.tanh(dense(p, "1", noisy) + dense(p, "1.condition", told))
    return dense(p, "2", a) + dense(p, "2.condition", told)


def test_a_diffusion_step_descends_the_error_of_the_noise():
    trainer = trainer_of("diffusion")
    p, task, value = next_step(trainer)
    t, noise = value(task.step)[:, 0] + 1, value(task.noise)
    left = cosine_schedule(6)[t, None]
    noisy = np.sqrt(left) * value(task.x) + np.sqrt(1 - left) * noise

    def cost(p):
        return ((denoise(p, noisy, t, value(task.label)) - noise) ** 2).sum(1).mean()

    assert set(t) <= set(range(1, 7))
    assert len(set(t)) > 3
    assert trainer.advance(1).cost[0] == pytest.approx(float(cost(p)), rel=1e-4)
    assert_same_weights(trainer, descended(p, cost, "12"))


def test_diffusion_samples_follow_the_posterior():
    trainer = trainer_of("diffusion")
    trainer.advance(40)
    model, data = trainer.model(), trainer.dataset
    rows, left = examples_of(data, data.train), cosine_schedule(6)
    x = normal_noise(4, (5, 2)).astype(float)
    for t in range(6, 0, -1):
        noise = np.array(denoise(model.parameters, x, np.full(5, t), np.full(5, 3)))
        x0 = ((x - np.sqrt(1 - left[t]) * noise) / np.sqrt(left[t])).clip(rows.min(0), rows.max(0))
        # The product of two normal densities: q(xₜ₋₁ | x₀) and q(xₜ | xₜ₋₁).
        alpha, prior = left[t] / left[t - 1], max(1 - left[t - 1], 1e-30)
        variance = 1 / (1 / prior + alpha / (1 - alpha))
        mean = variance * (np.sqrt(left[t - 1]) * x0 / prior + np.sqrt(alpha) * x / (1 - alpha))
        x = mean + np.sqrt(variance) * normal_noise(4, (5, 2), t)
    samples = model.sample(5, seed=4, label=3)
    np.testing.assert_allclose(data.encode(samples.outputs), x, atol=1e-3)
    assert samples.labels == [3] * 5


def test_a_linear_autoencoder_finds_the_error_of_pca():
    net = {"layers": [{"type": "latent"}], "loss": {"type": "reconstruction"}}
    trainer = trainer_of(None, "penguins", **net, training={"batch_size": 1000, "steps": 1500})
    progress, rows = trainer.advance(1500), examples_of(trainer.dataset, trainer.dataset.train)
    lost = np.linalg.eigvalsh(np.cov(rows.T, bias=True))[:2].sum()
    assert progress.cost[-1] == pytest.approx(lost, rel=0.01)
    assert progress.series["accuracy"][-1] == pytest.approx(lost / 4, rel=0.01)


@pytest.mark.parametrize("net", ["plain", "variational"])
@pytest.mark.parametrize("normalize", ["standard", "minmax"])
def test_reconstructions_are_pixels_and_the_score_is_their_error(net, normalize):
    trainer = trainer_of(net, {"id": "digits", "normalize": normalize})
    last, model = trainer.advance(40).validations[-1], trainer.model()
    split, train = trainer.dataset.validation, trainer.dataset.train
    images = split.inputs[split.rows]
    found = model.predict(images)
    errors = (((found.outputs - images) / 255) ** 2).mean((1, 2, 3))
    np.testing.assert_allclose(found.errors, errors, rtol=1e-3)
    np.testing.assert_allclose(model.decode(model.encode(images)), found.outputs, atol=1e-2)
    scores = model.task.evaluate(model, split)
    assert [last.accuracy, scores.accuracy] == pytest.approx([errors.mean()] * 2, rel=1e-3)
    mean = train.inputs[train.rows].mean(0)
    assert scores.baseline == pytest.approx((((images - mean) / 255) ** 2).mean(), rel=1e-3)


def test_in_one_dimension_the_distance_is_wassersteins():
    these, those = np.random.default_rng(0).normal([[0], [1]], 1, (2, 50))
    found = SlicedDistance(these[:, None])(those[:, None])
    assert found == pytest.approx(wasserstein_distance(these, those), rel=1e-5)


def test_the_distance_tells_a_missing_blob_from_chance():
    data = trainer_of("gan").dataset
    train, held_out = data.train, examples_of(data, data.validation)
    most = Split(train.inputs, train.targets, train.rows[train.targets[train.rows] > 0])
    fair, partial = (SlicedDistance(held_out)(examples_of(data, s)[:500]) for s in (train, most))
    assert partial > 3 * fair


def test_early_stopping_keeps_the_gan_with_the_least_distance():
    training = {"steps": 400, "validate_every": 10, "early_stopping": 3}
    trainer = trainer_of("gan", training=training)
    seen = trainer.advance(400).validations
    best = min(seen, key=lambda one: one.accuracy)
    assert trainer.ending.kept_step == best.step != min(seen, key=lambda one: one.cost).step
    assert trainer.scores("validation").accuracy == best.accuracy
    assert best.series["real_distance"] < best.accuracy


@pytest.mark.parametrize("net", NETS)
def test_the_bits_depend_on_no_slicing_threads_or_restart(net):
    whole, first, second = (trainer_of(net, "digits") for _ in range(3))
    expected = whole.advance(40)
    first.advance(13)
    assert first.histograms().tensors
    second.restore(first.checkpoint())
    rest = second.advance(27, threads=2)
    assert rest.cost.tolist() == expected.cost[13:].tolist()
    assert rest.validations[-1] == expected.validations[-1]
    if net != "plain":
        many, few = whole.model().sample(9, 1).outputs, second.model().sample(9, 1).outputs
        assert many.shape == (9, 8, 8, 1)
        assert (many == few).all()
        np.testing.assert_allclose(whole.model().sample(2, 1).outputs, many[:2], atol=0.1)
        assert (many != whole.model().sample(9, 2).outputs).any()


@pytest.mark.parametrize(
    ("net", "ask", "reason"),
    [
        ("plain", lambda model: model.sample(1), "variational"),
        ("gan", lambda model: model.encode([[0, 0]]), "Only an autoencoder"),
        ("diffusion", lambda model: model.predict([[0, 0]]), "samples"),
        (None, lambda model: model.sample(1), "Only a GAN"),
    ],
)
def test_what_a_net_cant_do_is_refused_with_a_reason(net, ask, reason):
    with pytest.raises(Unsupported, match=reason):
        ask(trainer_of(net).model())


@pytest.mark.parametrize(
    ("net", "changes", "loc"),
    [
        ("gan", {"data": "recall"}, ("loss",)),
        ("gan", {"data": {"id": "ring", "features": ["x", "xy"]}}, ("data",)),
        (
            "gan",
            {"loss": {"type": "gan", "discriminator": [{"type": "conv"}]}},
            ("loss", "discriminator", 0),
        ),
        ("diffusion", {"data": "plane"}, ("loss",)),
        ("plain", {"loss": {"type": "auto"}}, ("layers", 1)),
        ("plain", {"layers": [{"type": "latent"}] * 2}, ("layers", 1)),
        ("plain", {"layers": [TANH, {"type": "reshape"}]}, ("layers", 1)),
        ("plain", {"loss": {"type": "reconstruction", "error": "cross_entropy"}}, ("loss",)),
    ],
)
def test_a_spec_that_cant_work_names_its_fault(net, changes, loc):
    with pytest.raises(SpecError) as caught:
        trainer_of(net, **changes)
    assert caught.value.loc == loc


def test_the_walk_of_a_gan_shows_each_turn_and_ends_with_the_next_weights():
    trainer = trainer_of("gan")
    found = walk(TrainState.of(trainer))
    costs = [stop.title for stop in found.stops if stop.title.endswith("cost")]
    assert costs == ["The discriminator's cost", "The generator's cost"]
    updated = [stop.node for stop in found.stops if stop.phase == "update"]
    assert updated == [f"{p}[{layer}]" for layer in ("D.1", "D.2", "1", "2") for p in "Wb"]
    assert {name for stop in found.stops for name in stop.reads + stop.writes} <= set(found.arrays)
    trainer.advance(1)
    for name, shown in (("D.1.W", "W[D.1] new"), ("2.W", "W[2] new (generator)")):
        np.testing.assert_allclose(
            found.arrays[shown].values, trainer.model().parameters[name], rtol=1e-5
        )
