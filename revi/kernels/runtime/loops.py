"""A compiler for users' functions, in which a `while` loop heeds Ctrl-C and cannot run for ever."""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import analysis, cgutils, compiler, compiler_machinery, lowering, typed_passes

from revi.kernels.runtime.pipeline import numbas_passes
from revi.kernels.runtime.team import run_signal_handlers

_TURNS_BETWEEN_CHECKS = 4096
_MOST_TURNS = 10_000_000  # Only the main thread gets Ctrl-C, so the others need a limit.
_ENDLESS = (
    f"The ball's function took {_MOST_TURNS:,} turns of a while loop for one row. A bisection "
    "never ends if its tolerance is finer than the doubles near its root: count its steps."
)


def _check(turns: int) -> None:
    run_signal_handlers()
    if turns > _MOST_TURNS:
        raise ValueError(_ENDLESS)


class _Lower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        loops = analysis.compute_cfg_from_blocks(self.blocks).loops()
        heads = [self.blocks[label] for label in loops]
        self.while_heads = [head for head in heads if not any(head.find_exprs("iternext"))]

    def lower_block(self, block: Any) -> None:
        if any(block is head for head in self.while_heads):
            self._count_turn()
        super().lower_block(block)

    def _count_turn(self) -> None:
        builder, number = self.builder, cgutils.intp_t
        with builder.goto_entry_block():
            counter = cgutils.alloca_once_value(builder, number(0))
        turns = builder.add(builder.load(counter), number(1))
        builder.store(turns, counter)
        is_due = cgutils.is_null(builder, builder.urem(turns, number(_TURNS_BETWEEN_CHECKS)))
        with builder.if_then(is_due, likely=False):
            self.context.compile_internal(builder, _check, types.void(types.intp), [turns])


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "revi_watched_lowering"
    lowering_class = _Lower


class WatchedCompiler(compiler.CompilerBase):
    """Numba's own compiler, but for that."""

    def define_pipelines(self) -> list[Any]:
        return [numbas_passes(self.state, {typed_passes.NativeLowering: _Lowering})]
