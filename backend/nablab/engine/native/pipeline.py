"""What LLVM is told about kernels, so that plain loops become good vector code."""

from typing import Any

from numba.core import compiler


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        # Two arguments never overlap, except where each number is read and then written in place.
        self.state.flags.noalias = True
        return [compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)]
