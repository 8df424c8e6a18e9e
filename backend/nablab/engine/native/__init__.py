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
from nablab.engine.native.contraction import contract, rows_last
from nablab.engine.native.functions import exp, log1p, sigmoid, tanh
from nablab.engine.native.instructions import LANES, prefetch
from nablab.engine.native.kernel import Kernel, all_kernels, kernel, pointwise
from nablab.engine.native.lanes import fill_first, load, root, splat, store
from nablab.engine.native.matmul import as_columns, laid_out, matmul, transpose
from nablab.engine.native.sparse import sparse_matmul
from nablab.engine.native.tape import Tape, python_call, replay, temporary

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
    "add",
    "all_kernels",
    "as_columns",
    "column_sums",
    "contract",
    "divide",
    "exp",
    "feature_sums",
    "fill_first",
    "inline",
    "kernel",
    "laid_out",
    "load",
    "log1p",
    "matmul",
    "multiply",
    "pointwise",
    "prefetch",
    "python_call",
    "replay",
    "root",
    "rows_last",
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
    "zeros",
]
