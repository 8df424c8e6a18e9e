"""Some of nablab's own functions as source for a script, with all of ours that they use.

So a script reads a cell or a text with the very code that the server does.
"""

import ast
import inspect
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple


class CopiedSource(NamedTuple):
    imports: list[str]
    definitions: str


@cache
def copy_source(*functions: Callable[..., Any]) -> CopiedSource:
    imports: dict[str, set[str]] = defaultdict(set)  # by the module that they are from, if any
    definitions: dict[tuple[str, int], str] = {}  # each after those that it uses
    begun = set()

    def copy(module: str, name: str) -> None:
        lines, statements = _read(module)
        if (statement := statements.get(name)) is None:  # built in, or local
            return
        if isinstance(statement, ast.Import | ast.ImportFrom):
            origin = getattr(statement, "module", "")
            if origin.startswith("nablab."):
                copy(origin, name)
            elif name != "np":  # every script has that
                imports[origin].add(name)
        elif (place := (module, statement.lineno)) not in begun:
            begun.add(place)
            for node in ast.walk(statement):
                if isinstance(node, ast.Name):
                    copy(module, node.id)
            first = min(
                one.lineno for one in [statement, *getattr(statement, "decorator_list", [])]
            )
            text = "".join(lines[first - 1 : statement.end_lineno])
            is_block = isinstance(statement, ast.FunctionDef | ast.ClassDef)
            definitions[place] = f"\0{text}\0" if is_block else text

    for function in functions:
        copy(function.__module__, function.__name__)
    spaced = "".join(definitions.values()).strip("\0").replace("\0\0", "\0").replace("\0", "\n\n")
    lines = [f"import {name}" for name in sorted(imports.pop("", ()))]
    lines += [f"from {one} import {', '.join(sorted(imports[one]))}" for one in sorted(imports)]
    return CopiedSource(lines, spaced)


@cache
def _read(module: str) -> tuple[list[str], dict[str, ast.stmt]]:
    """Its lines, and the statement that binds each of its names."""
    source = inspect.getsource(import_module(module))
    statements = {name: one for one in ast.parse(source).body for name in _bound_by(one)}
    return source.splitlines(keepends=True), statements


def _bound_by(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return [alias.asname or alias.name for alias in names]
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=[target]):
            return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]
    return []
