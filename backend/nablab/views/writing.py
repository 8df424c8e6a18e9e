"""What a net writes: sampled text, answers to prompts, and the chances of the next token."""

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import PADDING
from nablab.engine.native import Array
from nablab.tasks.answering import answers_of, prompts_of, spell, write_answers
from nablab.tasks.decoding import can_cache, decoder, tempered
from nablab.training import Model
from nablab.views.budget import Budget, affordable
from nablab.views.errors import Unsuitable
from nablab.views.pictures import finite
from nablab.views.results import held_out
from nablab.views.sequences import typed

_NAMES, _LONGEST_NAME = 16, 24
_CHARACTERS = {Budget.LIVE: 200, Budget.FULL: 400}
_END = 0  # the token that ends a name
_CANDIDATES, _ANSWERS = 10, 12


class Writing(BaseModel):
    prompt: str = Field(description="As the net read it.")
    texts: list[str] = Field(description="What follows the prompt: several names, or one passage.")


def writing(
    model: Model,
    budget: Budget,
    prompt: str,
    temperature: float,
    seed: int,
    top_k: int | None = None,
    length: int | None = None,
) -> Writing:
    """The same seed draws the same random numbers, so the text changes only as the net does.

    Without a `length`, it writes as much as the budget allows.
    """
    dataset, names = model.dataset, model.dataset.outline.padded
    if model.task.prompted:
        raise Unsuitable("This net answers prompts: ask for its answers instead.")
    given = _beginning(model, prompt)
    count, usual = (_NAMES, _LONGEST_NAME) if names else (1, _CHARACTERS[budget])
    each_token = model.fitted_to(given[None, :1]) if can_cache(model) else model
    length = length or min(usual, affordable(each_token.network, budget, kept=1))
    [window] = model.last_window(given[None])
    read, rng = decoder(model, count, len(window) + length), np.random.default_rng(seed)
    for token in window[:-1]:
        read(np.full(count, token))
    written = [np.full(count, given[-1])]
    for _ in range(length):
        chances = tempered(read(written[-1]), temperature, top_k)
        # In a race of exponential waiting times, each wins as often as its rate says.
        written.append((chances / rng.exponential(size=chances.shape)).argmax(axis=1))

    def text(tokens: Array) -> str:
        return "".join(dataset.tokens[token] for token in tokens)

    texts = [text(tokens) for tokens in np.transpose(written[1:])]
    if names:
        ended = [one.partition(dataset.tokens[_END])[0] for one in texts]
        return Writing(prompt=text(given[1:]), texts=ended)
    return Writing(prompt=text(given) if prompt else "", texts=texts)


def _beginning(model: Model, prompt: str) -> Array:
    """With no prompt: the start of a name or of a line, or else the first held-out prompt."""
    dataset = model.dataset
    if not model.task.causal:
        raise Unsuitable("Only a net that predicts the next character can write.")
    if model.task.prompted and not prompt:
        [first] = prompts_of(held_out(dataset).first(1))
        return np.asarray(first[first != PADDING])
    return np.asarray(typed(dataset, prompt or ("" if dataset.outline.padded else "\n"))[0])


class Candidate(BaseModel):
    index: int = Field(description="In the vocabulary.")
    token: str
    output: float = Field(description="The net's own probability.")
    chance: float = Field(description="Of being drawn, at this temperature and top-k.")


class NextChances(BaseModel):
    tokens: list[str] = Field(description="What the net read.")
    candidates: list[Candidate] = Field(description=f"The {_CANDIDATES} likeliest, in order.")
    rest: float = Field(description="The chance of all the others together.")


def next_chances(
    model: Model, prompt: str, then: tuple[int, ...], temperature: float, top_k: int | None
) -> NextChances:
    """After the prompt, and then these tokens."""
    given, names = _beginning(model, prompt), model.dataset.tokens
    if any(index >= len(names) for index in then):
        raise Unsuitable(f"Tokens are numbered from 0 to {len(names) - 1:,}.")
    inputs = model.last_window(np.array([[*given, *then]], np.int32))
    outputs = finite(model.outputs(inputs)[0, -1])
    chances = tempered(outputs, temperature, top_k)
    order = (-outputs).argsort(kind="stable")
    return NextChances(
        tokens=[names[token] for token in inputs[0]],
        candidates=[
            Candidate(index=n, token=names[n], output=outputs[n], chance=chances[n])
            for n in order[:_CANDIDATES]
        ],
        rest=chances[order[_CANDIDATES:]].sum(),
    )


class Answered(BaseModel):
    prompt: str
    answer: str = Field(description="As the net wrote it.")
    truth: str | None = Field(description="Null for a typed prompt.")


class Answers(BaseModel):
    answers: list[Answered] = Field(description="The typed prompt, if any, then held-out ones.")


def answers(model: Model, prompt: str) -> Answers:
    if not model.task.prompted:
        raise Unsuitable("This view needs prompts with answers, as in sort or addition.")
    some = held_out(model.dataset).first(_ANSWERS)
    found = _answered(model, typed(model.dataset, prompt), [None]) if prompt else []
    truths: list[str | None] = [spell(model, truth) for truth in answers_of(some)]
    return Answers(answers=found + _answered(model, prompts_of(some), truths))


def _answered(model: Model, prompts: Array, truths: list[str | None]) -> list[Answered]:
    written, _ = write_answers(model, prompts)
    return [
        Answered(prompt=spell(model, prompt), answer=spell(model, answer), truth=truth)
        for prompt, answer, truth in zip(prompts, written, truths, strict=True)
    ]
