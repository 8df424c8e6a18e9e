"""A net unrolled in time: its gates and states over one input, and the gradient's way back."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel, Field

from nablab.engine.graph import Parameter, Pass
from nablab.engine.native import Array
from nablab.engine.ops.recurrence import Recurrence
from nablab.training import Model
from nablab.training.data_loader import DataLoader
from nablab.views.drawing import Source, image_of
from nablab.views.errors import Unsuitable, require_sequences
from nablab.views.examples import layer_values
from nablab.views.feature_maps import LayerPictures, layer_pictures
from nablab.views.pictures import Pictures, finite
from nablab.views.plane import as_coloured
from nablab.views.results import held_out
from nablab.views.sequences import Chosen, Transcript, chosen, lengths, steps_of

_UNITS, _MOST_PIXELS, _MOST_CELLS = 32, 400_000, 8
_EXAMPLES = 16


class Timeline(BaseModel):
    steps: Transcript
    layers: list[LayerPictures] = Field(description="The top-level layers, then the output.")


class Cell(BaseModel):
    layer: str = Field(description="As in the layer's summary.")
    backward: bool = Field(description="Whether it is the half that reads from the end.")


class CellMaps(Cell):
    units: int = Field(description="How many it has in all.")
    maps: dict[str, Pictures] = Field(
        description="Each gate, the state and any memory cell: a row for each of the first units,"
        " and a column for each step of the input, also in a backward cell."
    )


class Gates(BaseModel):
    steps: Transcript | None = Field(description="Null for an image.")
    image: Pictures | None = Field(description="Transposed, so that each step is a column.")
    cells: list[CellMaps]


class CellGradient(Cell):
    sizes: list[float] = Field(
        description="The mean length of ∂cost/∂a⟨t⟩, by steps back from the last that it reads."
    )


class Gradients(BaseModel):
    examples: int
    cells: list[CellGradient]


def _last_window(model: Model, subject: int | str) -> Chosen:
    one = chosen(model.dataset, subject)
    return replace(one, inputs=model.last_window(one.inputs))


def timeline(model: Model, subject: int | str) -> Timeline:
    require_sequences(model.dataset.outline)
    inputs = (one := _last_window(model, subject)).inputs
    model = model.fitted_to(inputs)
    names = [summary.name for summary in model.network.summaries]
    nodes = [model.network.outputs[name] for name in names]
    values = as_coloured(model, nodes, layer_values(model, nodes, inputs))
    pixels = _MOST_PIXELS // len(names)
    layers = [
        layer_pictures(n, model.network.outputs[n].kind, a[0], _UNITS, pixels)
        for n, a in zip(names, values, strict=True)
    ]
    return Timeline(steps=steps_of(model.dataset, one), layers=layers)


def gates(model: Model, subject: str | Source) -> Gates:
    _cells(model)  # a net without any is refused before its input is read
    dataset, steps, image = model.dataset, None, None
    if isinstance(subject, str) or (isinstance(subject, int) and dataset.outline.kind != "image"):
        one = _last_window(model, subject)
        inputs, steps = one.inputs, steps_of(dataset, one)
    else:
        inputs = image_of(dataset, subject)[0]
        image = Pictures.of_pixels(inputs.swapaxes(1, 2))
    model = model.fitted_to(inputs)
    cells, named = _cells(model), list[tuple[Recurrence, str]]()

    def read(run: Pass) -> list[Array]:
        run.forward(*cells)
        found = {(cell, name): a for cell in cells for name, a in cell.internals(run).items()}
        named.extend(found)
        return list(found.values())

    values = model.probe(read, inputs, 1)()
    units = min(_UNITS, max(1, _MOST_PIXELS // sum(cell.steps for cell, _ in named)))
    maps = {
        cell: CellMaps(**dict(about), units=cell.units, maps={}) for cell, about in cells.items()
    }
    for (cell, name), [a] in zip(named, values, strict=True):
        in_order = a[::-1] if cells[cell].backward else a
        maps[cell].maps[name] = Pictures.of_signed(in_order.T[None, :units, :, None], least=1)
    return Gates(steps=steps, image=image, cells=list(maps.values()))


def gradients(model: Model) -> Gradients:
    """Where each step has a cost, only that of a cell's last step is followed back.

    The sum of them all would be about as large at every step, and hide how each one fades.
    """
    cells, curves = _reached(model), []
    if model.task.embeds:
        raise Unsuitable("This view needs a cost for each example, which a Siamese net lacks.")
    split = held_out(model.dataset)
    rows = split.rows[:_EXAMPLES]
    real = lengths(model.dataset, split.inputs[rows])
    # The longer half, as far back as they all reach: the curve would jump wherever one ended.
    reach = int(np.median(real))
    rows, real = rows[real >= reach], real[real >= reach]
    sizes = {
        way: _gradient_sizes(model, rows, real, way) for way in {c.backward for c in cells.values()}
    }
    for cell, about in cells.items():
        by_example = sizes[about.backward][cell]
        means = np.mean(
            [one[: reach if model.dataset.tokens else None] for one in by_example], axis=0
        )
        curves.append(CellGradient(**dict(about), sizes=means.tolist()))
    return Gradients(examples=len(by_example), cells=curves)


def _gradient_sizes(
    model: Model, rows: Array, real: Array, backward: bool
) -> dict[Recurrence, list[Array]]:
    """For each cell and example, from the last step that the cell reads to its first."""
    dataset, head, cells = model.dataset, model.network.head, _reached(model)
    split, batch = held_out(dataset), list[int]()  # a huge net's pass has no room for them all

    def read(run: Pass) -> list[Array]:
        batch.extend(range(run.batch))
        DataLoader(model.spec, dataset, model.network).targets(run, split.targets, rows[batch])
        shares = run.buffer(head.loss.shape)
        if head.lengths:
            shares[0 if backward else real[batch] - 1, batch] = 1
        else:
            shares[:] = 1
        run.forward(head.loss)
        run.backward(head.loss, shares)
        return [run.saved[cell].flow.da for cell in cells]

    probe = model.probe(read, split.inputs[rows], len(rows))
    sizes = [np.linalg.norm(finite(da), axis=-1) for da in probe(np.array(batch))]
    return {
        cell: [size[n, : real[n] if dataset.tokens else None][::-1] for n in batch]
        for cell, size in zip(cells, sizes, strict=True)
    }


def _reached(model: Model) -> dict[Recurrence, Cell]:
    cells = {cell: about for cell, about in _cells(model).items() if cell.needs_gradient}
    if not cells:
        raise Unsuitable("No gradient goes back through time, as those layers are frozen.")
    return cells


def _cells(model: Model) -> dict[Recurrence, Cell]:
    cells = {}
    for node in model.network.graph.nodes:
        if isinstance(node, Recurrence) and isinstance(node.w, Parameter):
            layer, backward, _ = node.w.name.removesuffix(".W").partition(".backward")
            cells[node] = Cell(layer=layer, backward=bool(backward))
    if not cells:
        raise Unsuitable("This view needs a recurrent layer: add an RNN, a GRU or an LSTM.")
    return dict(list(cells.items())[:_MOST_CELLS])
