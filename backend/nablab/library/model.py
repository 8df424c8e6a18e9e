"""`fit` and `load`, and the model that both give."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from nablab import training
from nablab.data import PADDING, Dataset, Split
from nablab.data.arrays import ArrayKind
from nablab.data.description import NO_EXAMPLES, Description
from nablab.data.texts import padded
from nablab.data.uploads import library, storage
from nablab.data.uploads.new_inputs import unknown_categories
from nablab.engine.native import Array
from nablab.library import examples
from nablab.library.examples import FilePath, Given, Goal, Inputs, Label, Targets
from nablab.library.progress import Display, displayed, in_notebook
from nablab.library.settings import LiveSettings, Settings, as_value_errors, spelt_out
from nablab.library.summary import summary
from nablab.library.training import Record, train
from nablab.machine import usable_cores
from nablab.plugins.versions import code_problem, fingerprints, require_code
from nablab.runs import Run, Runs
from nablab.runs.model_files import Header, ModelFile, progress_of, write_whole
from nablab.runs.store import Revision
from nablab.spec import RunSpec
from nablab.spec.changes import merged, require_live
from nablab.spec.optimizers import Adam
from nablab.tasks import Prediction
from nablab.tasks.generative import Generative
from nablab.training import Trainer, check, load_data
from nablab.training.network import build_network
from nablab.training.start import StartingWeights, kept_layers, require_unseen
from nablab.training.state import revised
from nablab.views.budget import Budget
from nablab.views.errors import Unsuitable
from nablab.views.future import own_future
from nablab.views.writing import writing

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Picture = Literal["curves", "boundary", "confusion", "mistakes", "predictions"]


def fit(
    X: Inputs | None = None,
    y: Targets | None = None,
    *,
    task: Goal | None = None,
    kind: ArrayKind | None = None,
    start: "Model | None" = None,
    progress: bool | None = None,
    threads: int | None = None,
    **settings: Unpack[Settings],
) -> "Model":
    """Train a net, with some examples held out to score it on.

    X is an array, a DataFrame, a list of texts, a file, a folder of images, a text to continue,
    or an id such as "mnist". y has the targets, or names their column.
    `task` and `kind` overrule what is made of y and of X's axes.
    The net takes its weights from `start` wherever it can, and its layers unless they are given.
    The other keywords are the spec's fields. A number in `layers` is a dense ReLU layer.
    """
    with displayed(progress) as display:
        with as_value_errors():
            tree = spelt_out(settings)
            data = tree.pop("data", {})
            if start is not None:
                if not isinstance(start, Model):
                    raise ValueError("Here, start takes a model from nablab.fit or nablab.load.")
                tree = {"layers": start.spec["layers"], "start": {"run": "model"}} | tree
            if isinstance(tree.get("optimizer"), dict):
                tree["optimizer"] = {"type": Adam().type} | tree["optimizer"]
            if not isinstance(data, dict):
                raise ValueError(
                    "data holds settings, as in {'validation': 0.1}. Examples go in X."
                )
            if X is None and "id" not in data:
                raise ValueError("X is missing. Give the examples, a file, or an id like 'moons'.")
            asked = RunSpec.model_validate(tree | {"data": {"id": ""} | data})
            layers = asked.layers
            if y is None and examples.is_frame(X) and not asked.loss.needs_labels:
                data = {"target": []} | data
            display.waiting("Reading the data")
            given = Given(data) if X is None else examples.given(X, y, data, task, kind, layers)
            blueprint = check(RunSpec.model_validate(tree | {"data": given.data}))
            spec = blueprint.spec
            if given.unlabelled and build_network(spec, blueprint.outline).head.target:
                raise ValueError("y is missing. Give a target for each example in X.")
            dataset = load_data(spec, display.waiting)
            weights, inherited = start._starting(spec, dataset) if start else (None, [])
        for layer in spec.layers:
            layer.fetch(display.waiting)
        _warn(*given.notes)
        display.waiting("Building the net, which is slow only the first time")
        trainer = Trainer(spec, dataset, start=weights)
        header = Header(
            revisions=[Revision(0, spec)],
            plugins=fingerprints(spec),
            inherited=inherited,
            data=Description.of(dataset),
            labels=given.own_labels(dataset.outline.classes),
            pixel_range=library.pixel_range(spec.data.id),
        )
        file = ModelFile(header, {}, trainer.advance(0).series)
        file = _trained(file, trainer, display, threads)
    _warn_if_cut_short(file)
    return Model(file, dataset, given)


def load(path: FilePath) -> "Model":
    """Open a file from `Model.save` or `nablab train --out`. It holds no code, so any is safe."""
    return _from_bytes(Path(path).expanduser().read_bytes())


def _from_bytes(content: bytes) -> "Model":
    file = ModelFile.from_bytes(content)
    if code_problem(file.header.plugins):
        _warn("The code of your own parts differs from what this model was trained with.")
    return Model(file.changed(plugins=fingerprints(file.spec)))


class Model:
    """A trained net, which takes inputs and gives answers in your own labels and units."""

    def __init__(
        self, file: ModelFile, dataset: Dataset | None = None, given: Given | None = None
    ) -> None:
        self._file, self._dataset, self._given = file, dataset, given
        self._net = file.model(file.header.data.for_scoring())

    def __repr__(self) -> str:
        return summary(self._file, self._net)

    def __reduce__(self) -> tuple[Callable[[bytes], "Model"], tuple[bytes]]:
        return _from_bytes, (self._file.to_bytes(),)

    # What it is

    @property
    def spec(self) -> dict[str, Any]:
        """Its settings, with the defaults filled in."""
        return self._file.spec.model_dump(mode="json")

    @property
    def classes(self) -> list[Label]:
        """In the order of `predict_proba`'s columns. Empty if it predicts a number."""
        outline = self._net.dataset.outline
        tags = outline.targets if self._net.task.has_tags else ()
        return list(self._file.header.labels or outline.classes or tags)

    @property
    def weights(self) -> dict[str, Array]:
        """Copies, by name: "1.W" is the first layer's, (units, inputs) if that is dense."""
        return {name: array.copy() for name, array in self._net.parameters.items()}

    @property
    def history(self) -> dict[str, Array]:
        """ "cost", "accuracy" and more for each "step", and for each "validation_step"."""
        file = self._file
        checks = [
            {"cost": one.cost, "accuracy": one.accuracy} | one.series
            for one in file.header.validations
        ]
        names = dict.fromkeys(["cost", "accuracy", *(name for one in checks for name in one)])
        return {
            "step": np.arange(1, file.step + 1),
            **{name: array.copy() for name, array in file.series.items()},
            "validation_step": np.array([one.step for one in file.header.validations], int),
            **{f"validation_{n}": np.array([one.get(n) for one in checks], float) for n in names},
        }

    # Using it

    def predict(self, X: Inputs) -> Any:
        """An array with each input's class or number. Tags come as lists."""
        prediction = self._predict(X)
        if prediction.errors is not None:
            return self._in_own_units(prediction.outputs)
        if prediction.labels[0] is None:  # it has no answers but its outputs, such as embeddings
            return prediction.outputs
        if isinstance(prediction.labels[0], list) and self.classes:
            return prediction.labels
        if self._file.header.labels is None:
            return np.array(prediction.labels)
        own = dict(zip(self._net.dataset.outline.classes, self.classes, strict=True))
        return np.array([own[label] for label in prediction.labels])

    def predict_proba(self, X: Inputs) -> Any:
        """For each input, or each of its steps, a probability for each of `classes`."""
        task, activation = self._net.task, self._net.network.head.activation
        if task.prompted or not (task.has_one_class or task.per_step or task.has_tags):
            raise ValueError("This net has no classes to give probabilities of. Use predict.")
        if activation not in ("sigmoid", "softmax"):
            raise ValueError(f"A {activation} output gives no probabilities. Use predict.")
        outputs = self._predict(X).outputs
        if task.has_tags:
            return outputs
        if task.per_step and not task.causal:
            return [_probabilities(steps) for steps in outputs]
        return _probabilities(np.asarray(outputs))

    def forecast(self, X: examples.FilePath | examples.DataFrame | None = None) -> dict[str, Any]:
        """The columns of a table of a series' future, after X or else after its own data."""
        net, data_id = self._net, self._file.spec.data.id
        if not net.dataset.outline.series:
            raise ValueError("Only a series has a future. Use predict.")
        if X is None:
            windows, table = own_future(self._with_examples().dataset)
        else:
            windows, table = examples.future_after(X, net.dataset, data_id)
        _warn(*table.notes)
        columns = net.task.columns(net.predict(windows))
        numbers = {name: np.array(cells, float) for name, cells in columns.items()}
        return {name: table.column(name) for name in table.columns} | numbers

    def write(
        self,
        prompt: str = "",
        length: int = 400,
        *,
        temperature: float = 0.8,
        top_k: int | None = None,
        seed: int = 0,
    ) -> str:
        """The prompt and `length` tokens more. A net that invents names gives one on each line."""
        if length < 1 or not temperature >= 0 or seed < 0 or (top_k is not None and top_k < 1):
            raise ValueError("length and top_k must be 1 or more, temperature and seed 0 or more.")
        try:
            written = writing(self._net, Budget.FULL, prompt, temperature, seed, top_k, length)
        except Unsuitable:
            raise ValueError("Only a net that continues a text can write. Use predict.") from None
        return "\n".join(written.prompt + text for text in written.texts)

    def encode(self, X: Inputs) -> Array:
        """An autoencoder's code for each input."""
        return self._net.encode(self._raw(X))

    def decode(self, codes: ArrayLike) -> Array:
        """The example that an autoencoder makes of each code, or a GAN of each row of noise."""
        return self._in_own_units(self._net.decode(np.asarray(codes)))

    def sample(self, count: int = 1, *, seed: int = 0, label: Label | None = None) -> Array:
        """New examples. A conditional net makes those of one class, or else of each in turn."""
        if count < 1 or seed < 0:
            raise ValueError("count must be 1 or more, and seed 0 or more.")
        if label is not None and self.classes:
            [index] = examples.class_indices([label], self.classes)
            label = self._net.dataset.outline.classes[index]
        with as_value_errors():
            return self._in_own_units(self._net.sample(count, seed, label).outputs)

    def evaluate(
        self,
        X: Inputs | None = None,
        y: Targets | None = None,
        *,
        split: Literal["validation", "test"] = "validation",
    ) -> dict[str, Any]:
        """Scores on these examples or, with none, on those that were held out of training."""
        if X is not None:
            net, scored = self._scored(X, y)
            if isinstance(net.task, Generative):  # its baseline comes from the training examples
                if self._examples() is None:
                    raise ValueError(NO_EXAMPLES)
                net = self._with_examples()
        elif split not in ("validation", "test"):
            raise ValueError(f"split is {split!r}, but must be 'validation' or 'test'.")
        else:
            net = self._with_examples()
            if not len((scored := getattr(net.dataset, split)).rows):
                raise ValueError(f"No examples were held out for {split}. Give X and y.")
        if (found := net.task.evaluate(net, scored)) is None:
            raise ValueError("This net has no right answers to be scored against here.")
        scores = found.model_dump(exclude={"roc", "thresholds"})
        for one, label in zip(scores.get("classes") or (), self.classes, strict=False):
            one["label"] = label
        return scores

    def fit(
        self,
        X: Inputs | None = None,
        y: Targets | None = None,
        *,
        progress: bool | None = None,
        threads: int | None = None,
        **settings: Unpack[LiveSettings],
    ) -> Self:
        """Train on for `epochs` more or, without that, to the end of an interrupted run.

        A loaded model needs the same X and y again, unless its data is in the catalogue.
        """
        require_code(self._file.header.plugins)
        if self._file.header.status == "diverged":
            raise ValueError("This model diverged. Fit a new one, with a lower learning rate.")
        with as_value_errors():
            if X is not None:
                self._rejoin(X, y)
            file, part = self._file, spelt_out(settings)
            trainer = file.trainer(self._with_examples().dataset)
            if isinstance(more := settings.get("epochs"), int | np.integer):
                if more < 1:
                    raise ValueError("epochs is how many more to train for, so 1 or more.")
                trainer.restore(file.checkpoint | {"since_best": np.array([0])})  # overrule a stop
                part["training"]["epochs"] += -(-file.step // trainer.steps_per_epoch)
            spec = check(merged(file.spec, part)).spec
            require_live(file.spec, spec)
        if (trainer := revised(trainer, spec)).ending:
            raise ValueError("The model has finished. Say how many more epochs, as in epochs=5.")
        if spec != file.spec:
            file = file.changed(revisions=[*file.header.revisions, Revision(file.step, spec)])
        with displayed(progress) as display:
            self._file = _trained(file, trainer, display, threads)
        self._net = self._file.model(self._net.dataset)
        _warn_if_cut_short(self._file)
        return self

    # Looking at it

    def plot(self, what: Picture = "curves") -> "Figure":
        """A Plotly figure. All but the curves show held-out examples."""
        from nablab.library import figures

        if what == "curves":
            return figures.curves(self.history, self._net)
        if what not in figures.PICTURES:
            raise ValueError(f"Choose from curves, {', '.join(figures.PICTURES)}.")
        try:
            return figures.PICTURES[what](self._with_examples())
        except Unsuitable as error:
            raise ValueError(str(error)) from None

    def show(self, browser: bool = True, wait: bool | None = None) -> str:
        """Open a copy in the playground, and give the link. A script then waits for Ctrl-C."""
        import webbrowser

        from nablab.library.playground import playground

        server, (file, data) = playground(), self._placed()
        server.held.append(data)
        if data:
            storage.offer(data.id)
        run = server.runs.open(file)
        link = server.link(run.id, server.access.token)
        if browser:  # other users can read a browser's command line, so its token works once
            visit = server.link(run.id, server.access.invite())
            threading.Thread(target=webbrowser.open, args=[visit], daemon=True).start()
        if wait or (wait is None and browser and not (in_notebook() or hasattr(sys, "ps1"))):
            print(f"The model is on show until you press Ctrl-C.\n\n  {link}\n", flush=True)
            with suppress(KeyboardInterrupt):
                threading.Event().wait()
        return link

    # Keeping it

    def save(self, path: FilePath) -> Path:
        """As one safetensors file, for `nablab.load`. It holds none of the examples."""
        return write_whole(Path(path).expanduser(), [self._file.to_bytes()])

    def export(self, format: str, path: FilePath) -> Path:
        """Write it in any format that the server can, such as "onnx" or "html"."""
        from nablab.export.formats import FORMATS

        if format not in FORMATS:
            raise ValueError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
        if format == "model":
            return self.save(path)
        with self._as_run() as (runs, run):
            content = FORMATS[format].write(runs, run)
            pieces = [content] if isinstance(content, bytes) else content
            return write_whole(Path(path).expanduser(), pieces)

    def _raw(self, X: Inputs) -> object:
        dataset, data_id = self._net.dataset, self._file.spec.data.id
        raw, notes = examples.raw_inputs(X, dataset, data_id, self._file.header.pixel_range)
        _warn(*notes, *unknown_categories(dataset, data_id, raw), depth=2)
        return raw

    def _in_own_units(self, made: Array | list[Array]) -> Array:
        """Where pixels were brought to the range from 0 to 255, this takes them back."""
        if not (span := self._file.header.pixel_range):
            return np.asarray(made)
        return np.asarray(span[0] + np.asarray(made) * ((span[1] - span[0]) / 255))

    def _predict(self, X: Inputs) -> Prediction:
        return self._net.predict(self._raw(X))

    def _scored(self, X: Inputs, y: Targets | None) -> tuple[training.Model, Split]:
        """New examples as a split."""
        net = self._with_examples() if self._dataset else self._net  # a baseline may need them
        dataset, task, raw = net.dataset, net.task, self._raw(X)
        inputs, last = dataset.encode(raw), None
        y = examples.with_targets(X, y, raw, dataset.recipe["target"])
        if self._net.network.head.target is None:
            targets: Array = np.zeros(len(inputs), np.float32)
        elif task.prompted:
            raise ValueError("To score new prompts, compare predict(X) with their answers.")
        elif task.causal:
            targets = np.pad(inputs[:, 1:], [(0, 0), (0, 1)], constant_values=PADDING)
        elif y is None:
            raise ValueError("y is missing. Give the right answer for each example in X.")
        elif task.per_step:
            tags: Any = y
            if [*map(len, tags)] != (inputs >= 0).sum(1).tolist():
                raise ValueError("X and y differ in length: y needs a tag for each step of X.")
            indices = [examples.class_indices(one, self.classes).tolist() for one in tags]
            targets = padded(indices, inputs.shape[1])
        elif task.has_tags:
            targets = examples.tags_of(y, len(inputs), dataset.outline.targets)
        elif self.classes:
            labels = examples.targets_of(y, len(inputs)).tolist()
            targets = examples.class_indices(labels, self.classes)
        else:
            amounts = examples.amounts_of(y, len(inputs), len(dataset.outline.targets))
            if dataset.outline.series:
                last = dataset.last_of(raw)
            change = amounts - last if dataset.relative else amounts
            targets = (change - dataset.target_scaling.offset) * dataset.target_scaling.scale
        return net.fitted_to(inputs), Split(inputs, targets, np.arange(len(inputs)), last=last)

    def _starting(self, spec: RunSpec, dataset: Dataset) -> tuple[StartingWeights, list[str]]:
        """For a new net: these weights, and the layers of it that take them."""
        if not (kept := kept_layers(build_network(spec, dataset.outline), self._net.network)):
            raise ValueError("No layer has the same place and shape as in the model to start from.")
        moved = self._file.on_data(spec.data.id)  # the same X and y get a new id each time
        if seen := moved.own_data():
            require_unseen(spec, moved.model(seen))
        return StartingWeights.of(self._net), kept

    def _examples(self) -> Dataset | None:
        self._dataset = self._dataset or self._file.own_data()
        return self._dataset

    def _with_examples(self) -> training.Model:
        if (dataset := self._examples()) is None:
            raise ValueError(
                "This needs the examples that the model was trained on, which its file doesn't "
                "hold. Pass X and y to evaluate, or the same ones as before to fit."
            )
        net = self._net
        return training.Model(net.spec, dataset, net.network, net.weights, net.step)

    def _rejoin(self, X: Inputs, y: Targets | None) -> None:
        """Take up the same examples again, split as before, so that none held out is trained on."""
        description, data = self._file.header.data, self._file.spec.data
        task: Goal = "classification" if description.outline.classes else "regression"
        kinds: dict[str, ArrayKind] = {"image": "image", "sequence": "sequence"}
        kind = kinds.get(description.outline.kind, "table")
        typed = isinstance(X, str | os.PathLike) or self._net.task.has_tags  # by `data` itself
        given = examples.given(X, y, data.model_dump(), None if typed else task, kind, [])
        file = self._file.on_data(given.data["id"])
        if (dataset := file.own_data()) is None:
            raise ValueError(
                "These aren't the examples that the model was trained on. Give the same X and y, "
                "in the same order, or fit a new model."
            )
        self._file, self._dataset, self._given = file, dataset, given

    def _placed(self) -> tuple[ModelFile, library.Temporary | None]:
        """Its file, on a data set that a server in this process can find while the other lasts."""
        require_code(self._file.header.plugins)
        if self._examples():
            return self._file, self._given.upload if self._given else None
        stand_in = library.Temporary(self._file.keep_stand_in)
        return self._file.on_data(stand_in.id), stand_in

    @contextmanager
    def _as_run(self) -> Iterator[tuple[Runs, Run]]:
        file, _data = self._placed()
        with TemporaryDirectory() as folder, closing(Runs(Path(folder))) as runs:
            yield runs, runs.open(file)


def _trained(file: ModelFile, trainer: Trainer, display: Display, threads: int | None) -> ModelFile:
    record = Record([file.series], list(file.header.validations))
    seconds = train(trainer, record, display, max(threads or usable_cores(), 1))
    file = replace(file, checkpoint=trainer.checkpoint(whole=True), series=record.series)
    seconds += file.header.seconds
    return file.changed(**progress_of(trainer), validations=record.validations, seconds=seconds)


def _probabilities(outputs: Array) -> Array:
    """A lone unit stands for the second of two classes. Sigmoids needn't add up to 1."""
    shares = outputs.astype(np.float64)
    shares = np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares + 1e-300
    return np.asarray(shares / shares.sum(1, keepdims=True))


def _warn_if_cut_short(file: ModelFile) -> None:
    if file.header.status == "paused":
        _warn(f"Interrupted after {file.step:,} steps. The model's fit() trains on.", depth=1)
    elif file.header.status == "diverged":
        _warn(f"Training diverged. {file.header.message} Try a lower learning rate.", depth=1)


def _warn(*notes: str, depth: int = 0) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3 + depth)
