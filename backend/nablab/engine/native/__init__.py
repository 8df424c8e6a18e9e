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
from nablab.engine.native.compiler import inline
from nablab.engine.native.functions import exp, sigmoid, tanh
from nablab.engine.native.kernel import Kernel, kernel
from nablab.engine.native.tape import Tape, python_call, replay

__all__ = [
    "Array",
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
    "exp",
    "inline",
    "kernel",
    "python_call",
    "replay",
    "sigmoid",
    "tanh",
    "zeros",
]
