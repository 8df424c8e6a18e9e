"""The weeks hold everything once, and none leans on a later one."""

import re
from pathlib import Path

import pytest

from nablab import lessons
from nablab.exercises.catalogue import EXERCISES
from nablab.lessons.library import read_course
from nablab.spec.changes import find, merged, paths_in
from nablab.syllabus import WEEKS
from tests.manual import text

COURSE = read_course()

# The week in which a student first meets each term. They match the start of a word.
TERMS = {
    2: "hidden layer, activation, ReLU, tanh, chain rule, backpropagation, parameter",
    3: "overfit, underfit, test set, epoch",
    4: "softmax, cross-entropy, one-hot, batch, saturat, vectoriz",
    5: "momentum, Adam, AdaGrad, RMSProp, moving average",
    6: "initializ, variance, standardiz, vanish, Xavier, batch norm",
    7: "regulariz, L1, L2, dropout, recall, leak",
    8: "convolution, filter, pooling, stride, channel, augment, residual",
    9: "embedding, encoder, triplet, frozen, fine-tun",
    10: "recurren, RNN, GRU, LSTM, gate",
    11: "attention, transformer, token, query, causal",
    12: "autoencoder, decoder, latent, GAN, diffusion",
}
# Likewise for a net's parts. The manual names Adam as the exception, so it isn't here.
PARTS = {
    1: "auto sgd adam constant cosine linear",
    2: "dense tanh relu",
    4: "sigmoid quadratic cross_entropy two_term_cross_entropy",
    5: "momentum adagrad rmsprop",
    6: "batch_norm activation",
    7: "dropout",
    8: "conv max_pool avg_pool global_avg_pool residual parallel",
    9: "triplet pair",
    10: "rnn gru lstm embedding",
    11: "transformer positions layer_norm conv1d gelu",
    12: "latent reconstruction gan diffusion leaky_relu",
}
SETTINGS = {
    7: "regularization.l1 regularization.l2 training.balance_classes training.early_stopping",
    8: "augmentation.shift augmentation.rotation",
    9: "start",
    10: "optimizer.clip_norm",
}


def texts_of(week):
    for name in week.lessons:
        one = COURSE.lessons[name]
        read = one.title, one.introduction, one.question, one.finding, one.watch, one.explanation
        yield name, " ".join([*read, one.caveat, *one.choices, *one.arms])
    for name in week.challenges:
        one = COURSE.challenges[name]
        yield name, " ".join([one.title, one.story, *one.hints])
    for name in week.exercises:
        yield name, f"{EXERCISES[name].title} {EXERCISES[name].introduction}"


def specs_of(week):
    for name in week.lessons:
        yield from ((name, spec) for spec in COURSE.lessons[name].specs.values())
    for name in week.challenges:
        one = COURSE.challenges[name]
        yield from ((name, spec) for spec in (one.spec, merged(one.spec, one.solution)))


def test_everything_is_in_exactly_one_week():
    def files(folder):
        return sorted(path.stem for path in (Path(lessons.__file__).parent / folder).iterdir())

    assert len(WEEKS) == 12
    assert sorted(name for week in WEEKS for name in week.lessons) == files("course")
    assert sorted(name for week in WEEKS for name in week.challenges) == files("challenges")
    assert sorted(name for week in WEEKS for name in week.exercises) == sorted(EXERCISES)


@pytest.mark.parametrize(("number", "week"), [*enumerate(WEEKS, 1)], ids=range(1, 13))
def test_a_week_uses_nothing_that_a_later_one_introduces(number, week):
    terms = [term for at, some in TERMS.items() if at > number for term in some.split(", ")]
    for name, words in texts_of(week):
        prose = " ".join(words.split())
        assert [term for term in terms if re.search(rf"\b{term}", prose, re.I)] == [], name

    known = {part for at, some in PARTS.items() if at <= number for part in some.split()}
    later = [path for at, some in SETTINGS.items() if at > number for path in some.split()]
    for name, spec in specs_of(week):
        kinds = (path for path in paths_in(spec) if path.endswith((".type", ".activation")))
        assert {find(spec, path).value for path in kinds} <= known, name
        assert [path for path in later if find(spec, path).value] == [], name


def test_the_instructors_page_lists_the_weeks():
    def cell(ids):
        return " ".join(f"`{one}`" for one in ids)

    rows = [
        f"| {n}. {one.title} | {cell(one.lessons)} | {cell(one.challenges)} |"
        f" {cell(one.exercises)} |"
        for n, one in enumerate(WEEKS, 1)
    ]
    assert re.findall(r"^\| \d.*", text("course.md"), re.M) == rows
