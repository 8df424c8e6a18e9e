"""Answering a prompt: language modelling in which only the answer has a cost."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from nablab import metrics
from nablab.data import PADDING, Split
from nablab.data.prompts import ANSWER, END
from nablab.engine.native import Array
from nablab.engine.ops.accuracy import WhollyRight
from nablab.layers import BuildContext, Signal
from nablab.tasks.classification import Classification
from nablab.tasks.decoding import Decoder, decoder
from nablab.tasks.task import Evaluation, Head, Metric, Prediction, register_task

if TYPE_CHECKING:
    from nablab.training import Model

_MOST_AT_ONCE, _NUMBERS_AT_ONCE = 256, 2**25


@register_task
class Answering(Classification):
    name = "answering"
    metric = Metric("Wholly right", is_share=True)
    per_step = causal = prompted = True
    has_one_class = False

    def head(self, hidden: Signal, context: BuildContext) -> Head:
        """A training batch isn't written out: each of its steps is shown the right ones before."""
        head = super().head(hidden, context)
        assert head.hits
        assert head.target
        return replace(head, hits=WhollyRight(head.hits, head.target))

    def scorer(self, model: "Model", split: Split) -> Callable[[], dict[str, float]]:
        write, answers = writer(model, prompts_of(split)), answers_of(split)
        return lambda: {"accuracy": float((write()[0] == answers).all(axis=1).mean())}

    def evaluate(self, model: "Model", split: Split) -> Evaluation:
        train = model.dataset.train
        answers, counts = np.unique(answers_of(train), axis=0, return_counts=True)
        baseline = (answers_of(split) == answers[counts.argmax()]).all(axis=1).mean()
        copies = np.unique(prompts_of(split), axis=0, return_inverse=True)[1]
        found = metrics.of_hits(wholly_right(model, split), float(baseline), copies)
        return Evaluation(
            **dict(found),
            title=self.metric.title.lower(),
            examples=len(split.rows),
            baseline_is="commonest answer",
        )

    def views(self) -> list[str]:
        return ["Answers", "Scores", "Next"]

    def predict(self, model: "Model", raw_inputs: object) -> Prediction:
        """The outputs are the net's for each token that it wrote, its end included."""
        answers, outputs = write_answers(model, model.dataset.encode(raw_inputs))
        kept = [row[answer != PADDING] for row, answer in zip(outputs, answers, strict=True)]
        return Prediction(kept, [spell(model, answer) for answer in answers])

    def columns(self, prediction: Prediction) -> dict[str, list[str]]:
        return {"prediction": prediction.labels}

    @property
    def goal(self) -> str:
        return "Read a prompt, and write its answer."

    @property
    def gives(self) -> str:
        return "the probability of each token coming next"


def spell(model: "Model", tokens: Array) -> str:
    """Without the marks that close a prompt and an answer."""
    last = tokens[tokens != PADDING]
    if len(last) and last[-1] in (END, ANSWER):
        last = last[:-1]
    return "".join(model.dataset.tokens[token] for token in last)


def prompts_of(split: Split) -> Array:
    """As they are encoded: each ends in its mark."""
    inputs = split.inputs[split.rows]
    marks = (inputs == ANSWER).argmax(axis=1, keepdims=True)
    return np.where(np.arange(inputs.shape[1]) <= marks, inputs, np.int32(PADDING))


def answers_of(split: Split) -> Array:
    """As `write_answers` gives them."""
    targets = split.targets[split.rows]
    return _to_the_left(targets, targets != PADDING)


def wholly_right(model: "Model", split: Split) -> Array:
    written, _ = write_answers(model, prompts_of(split))
    return np.asarray((written == answers_of(split)).all(axis=1))


def write_answers(model: "Model", prompts: Array) -> tuple[Array, Array]:
    """The likeliest token again and again, until the end mark or the data's last step.

    Gives the tokens, padded to the data's steps, and the net's output for each of them.
    """
    return writer(model, prompts)()


def writer(model: "Model", prompts: Array) -> Callable[[], tuple[Array, Array]]:
    """`write_answers`, recorded once, on the model's weights as they are at each call."""
    most = min(max(_NUMBERS_AT_ONCE // model.network.numbers_per_example, 1), _MOST_AT_ONCE)
    count, (steps,) = len(prompts), model.dataset.outline.shape
    size = min(most, count)
    read = decoder(model, size, steps)
    batches = np.resize(prompts, (-(-count // size), size, prompts.shape[1]))  # the last fills up

    def write() -> tuple[Array, Array]:
        parts = [_write(read, some, steps) for some in batches]
        tokens, outputs = (np.concatenate(arrays)[:count] for arrays in zip(*parts, strict=True))
        return tokens, outputs

    return write


def _write(read: Decoder, prompts: Array, steps: int) -> tuple[Array, Array]:
    """All rows take each step together, while some are still reading and others are writing."""
    read.restart()
    count, lengths = len(prompts), (prompts != PADDING).sum(axis=1)
    tokens, outputs = np.full((count, steps), PADDING, np.int32), np.zeros((count, steps), "f")
    likeliest, ended = np.zeros(count, np.int32), np.zeros(count, bool)
    for t in range(steps):
        given = prompts[:, min(t, prompts.shape[1] - 1)]
        found = read(np.where(t < lengths, given, likeliest))
        likeliest, writing = found.argmax(axis=1), (t + 1 >= lengths) & ~ended
        tokens[writing, t], outputs[:, t] = likeliest[writing], found.max(axis=1)
        ended |= writing & (likeliest == END)
        if ended.all():
            break
    return _to_the_left(tokens, tokens != PADDING), _to_the_left(outputs, tokens != PADDING)


def _to_the_left(values: Array, kept: Array) -> Array:
    return np.take_along_axis(values, np.argsort(~kept, axis=1, kind="stable"), axis=1)
