"""Running exports as their users would, and comparing them with `predict`."""

import importlib.util
from types import ModuleType

import numpy as np
import onnx
import onnxruntime
import pytest

from nablab.export.errors import CannotExport
from nablab.export.interface import Interface
from nablab.export.numpy_steps import require_dense
from nablab.export.onnx_model import onnx_file
from nablab.export.scripts import numpy_script, pytorch_script
from nablab.tasks.answering import prompts_of, spell

TOLERANCE = 1e-4
needs_torch = pytest.mark.skipif(
    not importlib.util.find_spec("torch"), reason="needs PyTorch, which `make torch` installs"
)


def imported(source):
    module = ModuleType("script")
    exec(compile(source, "script.py", "exec"), module.__dict__)
    return module


def session(file):
    onnx.checker.check_model(file, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


def is_dense(model):
    try:
        require_dense(model.network)
    except CannotExport:
        return False
    return True


def questions(model, count=9):
    """Inputs as `predict` takes them, and as numbers. Texts differ in length where they may."""
    dataset, interface = model.dataset, Interface(model.dataset)
    numbers, _ = interface.examples(dataset.train, count)
    if not dataset.tokens:
        return numbers, numbers
    if model.task.prompted:
        texts = [spell(model, prompt) for prompt in prompts_of(dataset.train)[:count]]
        return texts, dataset.encode(texts)
    how, texts = dataset.recipe["tokenizer"], []
    for index, row in enumerate(numbers):
        real = row[row >= 0]
        real = real[: index + 2] if interface.shape == ("steps",) else real
        pieces = [dataset.tokens[token] for token in real["start" in how :]]
        texts.append((" " if how["unit"] == "word" else "").join(pieces))
    return texts, dataset.encode(texts)


def answers(model, format, texts=None):
    raw, numbers = (texts, model.dataset.encode(texts)) if texts else questions(model)
    if format == "onnx":
        inputs = numbers.astype(Interface(model.dataset).dtype)
        return session(onnx_file(model)).run(None, {"inputs": inputs})[0]
    script = {"pytorch": pytorch_script, "numpy": numpy_script}[format]
    return imported(script(model, "examples.npz")).predict(raw)


def error(model, format, texts=None):
    """The largest difference from `predict`: absolute, or relative for a number over 1."""
    expected, got = (
        model.predict(texts or questions(model)[0]).outputs,
        answers(model, format, texts),
    )
    if model.task.prompted:  # `predict` has the chance of each token that it wrote
        expected, got = [steps[0] for steps in expected], got.max(1)
    if model.dataset.outline.task == "tagging":
        longest = max(map(len, expected))
        expected = [np.pad(steps, [(0, longest - len(steps)), (0, 0)]) for steps in expected]
    expected = np.array(expected)
    assert got.shape == expected.shape
    return (np.abs(got - expected) / np.maximum(np.abs(expected), 1)).max()
