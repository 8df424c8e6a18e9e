"""The course, week by week. Nothing else puts lessons, challenges or exercises in order."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Week:
    """Lessons, challenges and exercises are given by id, in the order of doing them."""

    title: str
    lessons: tuple[str, ...]
    challenges: tuple[str, ...] = ()
    exercises: tuple[str, ...] = ()


WEEKS = (
    Week("One neuron", ("neuron", "loss", "gradient-descent"), ("runaway",)),
    Week(
        "Hidden layers",
        ("hidden-layer", "chain-rule", "non-linearity"),
        ("no-hidden-layer", "straight-lines"),
        ("sigmoid", "relu", "dense"),
    ),
    Week(
        "Judging a net",
        ("train-validation-test", "capacity", "width-and-depth"),
        ("small-spiral",),
    ),
    Week(
        "Classes and batches",
        ("softmax", "cross-entropy", "two-term-cost", "batch-size", "vectorization"),
        exercises=("softmax_cross_entropy", "two_term_cross_entropy"),
    ),
    Week(
        "Optimizers",
        ("learning-rate", "momentum", "adaptive-rates", "bias-correction"),
        exercises=("momentum", "adam"),
    ),
    Week(
        "Deep nets",
        ("input-scaling", "symmetry", "vanishing-gradients", "xavier-and-he", "batch-norm"),
        ("heavy-penguins", "identical-twins", "deep-and-stuck"),
        ("batch_norm",),
    ),
    Week(
        "Doing well on new data",
        ("l2", "l1", "dropout", "rare-classes", "splitting"),
        ("memorizer",),
        ("dropout",),
    ),
    Week(
        "Images",
        ("convolution", "padding-stride-pooling", "skip-connections", "inception"),
        ("off-centre",),
        ("conv", "max_pool"),
    ),
    Week("Few examples", ("transfer", "triplets", "pair-distance")),
    Week(
        "Sequences",
        ("long-memory", "bidirectional", "recurrent-depth"),
        ("goldfish",),
        ("rnn", "lstm"),
    ),
    Week(
        "Transformers",
        ("long-gap", "positions", "causal-mask", "scaled-scores", "heads", "language-models"),
        ("short-sighted", "top-marks"),
        ("attention",),
    ),
    Week(
        "Making things",
        ("pca", "code-size", "beta", "mode-collapse", "diffusion"),
        ("three-numbers", "missing-blobs"),
    ),
)
