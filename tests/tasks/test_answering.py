"""Prompts with answers: the data, the cost, and the share that is wholly right."""

import numpy as np
import pytest

import nablab
from nablab import data
from nablab.data import InputError
from nablab.data.prompts import ANSWER, END
from nablab.data.uploads.intake import take_in
from nablab.export.scripts import pytorch_script
from nablab.spec import SpecError
from nablab.spec.data import DataSpec
from nablab.tasks.answering import answers_of, prompts_of
from tests.export.judging import imported, needs_torch
from tests.views.nets import model, trainer

GPT = [{"type": "embedding", "units": 16}, {"type": "positions"}, {"type": "transformer"}]
SUMS = {"id": "addition", "length": 1, "validation": 0.5}
RULES = {
    "reverse": lambda prompt: prompt[::-1],
    "sort": lambda prompt: "".join(sorted(prompt)),
    "addition": lambda prompt: str(sum(map(int, prompt.split("+")))),
}


def pairs(dataset, split):
    def text(row):
        return "".join(dataset.tokens[token] for token in row if token > ANSWER)

    return list(zip(map(text, prompts_of(split)), map(text, answers_of(split)), strict=True))


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize(("length", "examples"), [(1, None), (3, 900), (25, 50)])
def test_generated_answers_are_right_and_no_prompt_comes_twice(name, length, examples):
    dataset = data.load(DataSpec(id=name, length=length, examples=examples, test=0.2), seed=1)
    every = [
        one for s in (dataset.train, dataset.validation, dataset.test) for one in pairs(dataset, s)
    ]
    assert len(dict(every)) == len(every) == len(dataset.train.inputs)
    assert all(RULES[name](prompt) == answer for prompt, answer in every)


def test_more_examples_than_there_are_prompts_are_refused_with_a_fix():
    with pytest.raises(SpecError, match="only 100 different") as refused:
        data.outline(DataSpec(id="sort", length=2, examples=101))
    assert refused.value.fix == {"examples": 100}


@pytest.mark.parametrize(
    ("name", "prompt", "cause"),
    [
        ("sort", "123", "exactly 8 characters"),
        ("sort", "1234567x", "'x'"),
        ("addition", "1234+5", "like 7"),
    ],
)
def test_a_prompt_that_was_never_possible_is_refused(name, prompt, cause):
    with pytest.raises(InputError, match=cause):
        data.load(DataSpec(id=name, examples=10), 0).encode([prompt])


def test_only_the_answer_has_a_cost_and_each_example_counts_once_in_the_accuracy():
    training = {"batch_size": 50, "epochs": 200}
    made = trainer(
        SUMS, GPT, steps=25, training=training, optimizer={"type": "adam", "learning_rate": 0.01}
    )
    net, losses, right = made.model(), [], []
    for prompt, answer in pairs(net.dataset, net.dataset.train):
        tokens = [*net.dataset.encode([prompt])[0], *map(net.dataset.tokens.index, answer), END]
        outputs = net.outputs(np.array([tokens[:-1]], np.int32))[0, len(prompt) :]
        wanted = tokens[len(prompt) + 1 :]
        losses.extend(-np.log(outputs[np.arange(len(wanted)), wanted]))
        right.append(outputs.argmax(1).tolist() == wanted)
    step = made.advance(1)
    assert 0 < np.mean(right) < 1
    assert step.cost[0] == pytest.approx(np.mean(losses), rel=1e-4)
    assert step.series["accuracy"][0] == pytest.approx(np.mean(right))


def written_slowly(net, prompt):
    tokens = net.dataset.encode([prompt])[0].tolist()
    while len(tokens) <= net.dataset.outline.shape[0] and tokens[-1] != END:
        tokens.append(net.outputs(np.array([tokens], np.int32))[0, -1].argmax())
    return "".join(net.dataset.tokens[token] for token in tokens[len(prompt) + 1 :] if token != END)


@pytest.mark.parametrize("causal", [True, False])
def test_the_score_is_of_answers_that_the_net_writes_by_itself(causal):
    sums = {"id": "addition", "length": 2, "examples": 400, "validation": 0.1}
    layers = [*GPT[:2], GPT[2] | {"causal": causal}]
    net = model(sums, layers, steps=300, optimizer={"type": "adam", "learning_rate": 0.01})
    split = net.dataset.train.first(60)
    prompts, truths = zip(*pairs(net.dataset, split), strict=True)
    written = [written_slowly(net, prompt) for prompt in prompts]
    share = np.mean(np.array(written) == truths)
    assert net.predict(list(prompts)).labels == written
    assert net.scores(split).accuracy == pytest.approx(share, abs=1e-6)
    assert net.task.evaluate(net, split).accuracy == share
    assert (0.05 < share < 1) if causal else share < 0.3


@needs_torch
def test_the_pytorch_script_writes_the_same_answers_and_has_the_same_cost():
    net = model(SUMS, GPT, steps=30, optimizer={"type": "adam", "learning_rate": 0.01})
    script, prompts = imported(pytorch_script(net, "examples.npz")), ["1+2", "9 + 8 ="]
    assert [script.answer(prompt) for prompt in prompts] == net.predict(prompts).labels
    cost = script.evaluate(script.load_net(), script.load_examples())
    assert cost == pytest.approx(net.scores(net.dataset.validation).cost, rel=1e-4)


def test_a_saved_net_answers_prompts(tmp_path):
    fitted = nablab.fit("reverse", data={"length": 3}, layers=GPT, epochs=12, learning_rate=0.01)
    fitted.save(tmp_path / "net.safetensors")
    loaded = nablab.load(tmp_path / "net.safetensors")
    assert loaded.predict(["123", "900"]).tolist() == ["321", "009"]
    with pytest.raises(ValueError, match="exactly 3 characters"):
        loaded.predict(["12"])


def table(header, rows):
    return take_in("\n".join([header, *rows]).encode(), "pairs.csv", None)


def test_a_table_keeps_each_prompt_on_one_side_and_its_cells_as_written(home):
    rows = [f"Nº {n % 60}={n % 60},{n % 7:03}" for n in range(180)]
    name = table("Prompt,Answer", [*rows, "lonely,", "x" * 201 + ",1"])
    dataset = data.load(DataSpec(id=name), seed=0)
    train, validation, test = (
        pairs(dataset, s) for s in (dataset.train, dataset.validation, dataset.test)
    )
    assert sorted(",".join(pair) for pair in train + validation + test) == sorted(rows)
    assert len(dict(train)) + len(dict(validation)) + len(dict(test)) == 60
    assert min(len(validation), len(test)) > 0
    assert dataset.outline.split_reason.endswith("are left out: 2.")
    with pytest.raises(SpecError, match="can't have the split random"):
        data.outline(DataSpec(id=name, split="random"))


def test_any_two_columns_can_be_the_prompt_and_the_answer(home):
    name = table("one,many,answer", [f"cat{n},cats{n},{n % 2}" for n in range(20)])
    dataset = data.load(DataSpec(id=name, prompt="one", answer="many"), seed=0)
    assert all(
        answer == prompt.replace("t", "ts") for prompt, answer in pairs(dataset, dataset.train)
    )
    assert (dataset.encode([{"one": " cat3 "}]) == dataset.encode(["cat3"])).all()
    for settings, cause in [
        ({"prompt": "one", "answer": "one"}, "another as `answer`"),
        ({"prompt": "onne"}, "Did you mean"),
        ({"prompt": "one", "target": "many"}, "has no target"),
    ]:
        with pytest.raises(SpecError, match=cause):
            data.outline(DataSpec(id=name, **settings))
