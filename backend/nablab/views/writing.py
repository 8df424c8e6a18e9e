"""Text that a net makes up, by sampling one character and reading it back as the next input."""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel, Field

from nablab.engine.graph import Pass
from nablab.engine.native import Array
from nablab.engine.ops.recurrence import Recurrence, Unrolled
from nablab.training import Model
from nablab.views.effort import Effort, affordable
from nablab.views.errors import Unsuitable
from nablab.views.pictures import finite
from nablab.views.steps import typed

_NAMES, _LONGEST_NAME = 16, 24
_CHARACTERS = {Effort.GLANCE: 200, Effort.STUDY: 400}
_END = 0  # the token that ends a name


class Writing(BaseModel):
    prompt: str = Field(description="As the net read it.")
    texts: list[str] = Field(description="What follows the prompt: several names, or one passage.")


def writing(model: Model, effort: Effort, prompt: str, temperature: float, seed: int) -> Writing:
    """The same seed throws the same dice, so the text changes only as the net does."""
    dataset, names = model.dataset, model.dataset.outline.padded
    if dataset.outline.task != "next_token":
        raise Unsuitable("Only a net that predicts the next character can write.")
    given = typed(dataset, prompt or ("" if names else "\n"))[0]
    stepper = model.fitted_to(given[None, :1])
    count, length = (_NAMES, _LONGEST_NAME) if names else (1, _CHARACTERS[effort])
    read, dice = _reader(stepper, count), np.random.default_rng(seed)
    for token in given[:-1]:
        read(token)
    written = [np.full(count, given[-1])]
    for _ in range(min(length, affordable(stepper.network, effort, kept=1))):
        scores = np.log(finite(read(written[-1])).clip(min=1e-30))
        # With Gumbel noise, the highest score is a draw from softmax(scores / temperature).
        written.append((scores + temperature * dice.gumbel(size=scores.shape)).argmax(axis=1))

    def spell(tokens: Array) -> str:
        return "".join(dataset.tokens[token] for token in tokens)

    texts = [spell(tokens) for tokens in np.transpose(written[1:])]
    if names:
        ended = [text.partition(dataset.tokens[_END])[0] for text in texts]
        return Writing(prompt=spell(given[1:]), texts=ended)
    return Writing(prompt=spell(given) if prompt else "", texts=texts)


def _reader(stepper: Model, count: int) -> Callable[[Array], Array]:
    """Runs a net of one step again and again, each time from the state that it last reached."""
    cells: dict[Recurrence, Unrolled] = {}
    tokens, output = np.zeros((count, 1), np.int32), stepper.network.head.output

    def record(run: Pass) -> list[Array]:
        run.forward(output)
        cells.update({op: saved for op, saved in run.saved.items() if isinstance(op, Recurrence)})
        return [run[output][0]]

    probe = stepper.probe(record, tokens, count)

    def read(next_tokens: Array) -> Array:
        tokens[:, 0] = next_tokens
        [outputs] = probe()
        for cell, saved in cells.items():
            saved.joined[0, : cell.units] = saved.joined[1, : cell.units]
            saved.memory[0] = saved.memory[1]
        return outputs

    return read
