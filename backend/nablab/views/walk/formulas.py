"""What each operation computes, in LaTeX."""

from dataclasses import replace

from nablab.engine.formula import Formula
from nablab.engine.graph import Operation


def entry_of(operation: Operation) -> Formula:
    formula = operation.explain()
    return replace(formula, title=operation.title or formula.title)
