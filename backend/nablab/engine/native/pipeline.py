"""Two things that LLVM is told about kernels, so that plain loops become good vector code."""

from typing import Any

from llvmlite import ir
from numba.core import compiler, lowering, typed_passes
from numba.core.compiler_machinery import register_pass

from nablab.engine.native.host import FREE_MASKS


class _MaskedLoops(lowering.Lower):  # type: ignore[misc]
    """Finish a loop with one partial vector, rather than number by number.

    Most loops run over a batch, and one of 25 or 50 would spend most of its time on the rest.
    """

    def lower_inst(self, statement: Any) -> None:
        super().lower_inst(statement)
        if statement.is_terminator and not statement.is_exit:  # LLVM heeds it if this closes a loop
            self.builder.block.terminator.set_metadata(
                "llvm.loop", self._hints(self.builder.block.name)
            )

    def _hints(self, loop: str) -> Any:
        hints = [
            self.module.add_metadata(["llvm.loop.vectorize.predicate.enable", ir.IntType(1)(1)]),
            self.module.add_metadata(["llvm.loop.interleave.count", ir.IntType(32)(1)]),
        ]
        node = self.module.add_metadata([f"{self.function.name} {loop}", *hints])
        node.operands = (node, *hints)  # a loop's hints must begin with themselves
        return node


class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "nablab_lowering"
    lowering_class = _MaskedLoops if FREE_MASKS else lowering.Lower


register_pass(mutates_CFG=True, analysis_only=False)(_Lowering)


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        # Two arguments never overlap, except where each number is read and then written in place.
        self.state.flags.noalias = True
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        usual = typed_passes.NativeLowering
        passes.passes = [(_Lowering if step is usual else step, why) for step, why in passes.passes]
        passes.finalize()
        return [passes]
