"""An ONNX graph in the making. Images in it are (N, C, H, W); all else has its features last."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from nablab.engine.graph import Constant, Node, Parameter
from nablab.training import Model


class OnnxGraph:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.names: dict[Node, str] = {}  # of the tensor that holds each of the engine's nodes

    def __getitem__(self, node: Node) -> str:
        if node not in self.names and isinstance(node, Constant):
            self.names[node] = self.constant(node.value)
        if node not in self.names and isinstance(node, Parameter):
            self.names[node] = self.constant(self.model.parameters[node.name])
        return self.names[node]

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Append an operator, and give the name of its output."""
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32, name: str = "") -> str:
        name = name or f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def integers(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def slice(self, x: str, axis: int, start: int, stop: int) -> str:
        return self.add("Slice", x, *map(self.integers, (start, stop, axis)))

    def sum(self, x: str, axis: int, keep: bool = False) -> str:
        return self.add("ReduceSum", x, self.integers(axis), keepdims=int(keep))

    def floats(self, x: str) -> str:
        return self.add("Cast", x, to=TensorProto.FLOAT)
