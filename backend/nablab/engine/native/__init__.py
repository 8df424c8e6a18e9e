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
    divide,
    multiply,
    stretch,
    subtract,
    sum_into,
    take,
)
from nablab.engine.native.compiler import inline
from nablab.engine.native.contraction import contract, rows_last
from nablab.engine.native.functions import exp, log1p, sigmoid, tanh
from nablab.engine.native.host import LANES
from nablab.engine.native.kernel import Kernel, kernel
from nablab.engine.native.matmul import laid_out, matmul, takes_columns
from nablab.engine.native.prefetching import prefetch
from nablab.engine.native.tape import Tape, python_call, replay, temporary
from nablab.engine.native.transposition import transpose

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
    "contract",
    "divide",
    "exp",
    "inline",
    "kernel",
    "laid_out",
    "log1p",
    "matmul",
    "multiply",
    "prefetch",
    "python_call",
    "replay",
    "rows_last",
    "sigmoid",
    "stretch",
    "subtract",
    "sum_into",
    "take",
    "takes_columns",
    "tanh",
    "temporary",
    "transpose",
    "zeros",
]
