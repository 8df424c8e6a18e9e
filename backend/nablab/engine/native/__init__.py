"""What makes the operations fast. This is the only code that touches LLVM or addresses."""

from nablab.engine.native.arguments import (
    Array,
    Bytes,
    Cube,
    Doubles,
    Flat,
    Images,
    Indices,
    Labels,
    Matrix,
    Part,
    Strided,
    zeros,
)
from nablab.engine.native.broadcasting import (
    Broadcast,
    add,
    column_sums,
    divide,
    feature_sums,
    multiply,
    stretch,
    subtract,
    sum_into,
    take,
)
from nablab.engine.native.compiler import inline
from nablab.engine.native.contraction import contract
from nablab.engine.native.functions import exp, log1p, sigmoid, tanh
from nablab.engine.native.instructions import LANES, prefetch
from nablab.engine.native.kernel import Kernel, all_kernels, kernel, pointwise
from nablab.engine.native.lanes import across, fill_first, keep_first, load, splat, store, where
from nablab.engine.native.layouts import (
    examples_first,
    examples_last,
    laid_out,
    number_by_number,
    transpose,
)
from nablab.engine.native.matmul import matmul
from nablab.engine.native.sparse import sparse_matmul
from nablab.engine.native.tape import Tape, noting, optional, python_call, replay, temporary

__all__ = [
    "LANES",
    "Array",
    "Broadcast",
    "Bytes",
    "Cube",
    "Doubles",
    "Flat",
    "Images",
    "Indices",
    "Kernel",
    "Labels",
    "Matrix",
    "Part",
    "Strided",
    "Tape",
    "across",
    "add",
    "all_kernels",
    "column_sums",
    "contract",
    "divide",
    "examples_first",
    "examples_last",
    "exp",
    "feature_sums",
    "fill_first",
    "inline",
    "keep_first",
    "kernel",
    "laid_out",
    "load",
    "log1p",
    "matmul",
    "multiply",
    "noting",
    "number_by_number",
    "optional",
    "pointwise",
    "prefetch",
    "python_call",
    "replay",
    "sigmoid",
    "sparse_matmul",
    "splat",
    "store",
    "stretch",
    "subtract",
    "sum_into",
    "take",
    "tanh",
    "temporary",
    "transpose",
    "where",
    "zeros",
]
