"""Which code a run was trained with, so that it is never replayed with other code."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from nablab.plugins.errors import PluginChanged
from nablab.plugins.plugin import Plugin
from nablab.spec import RunSpec
from nablab.spec.plugins import REGISTRIES, named_parts


def _loaded(kind: str, name: str) -> Plugin | None:
    return getattr(REGISTRIES[kind].get(name), "plugin", None)


def plugins_of(spec: RunSpec) -> Iterator[Plugin]:
    return filter(None, (_loaded(part.kind, part.name) for part in named_parts(spec)))


def fingerprints(spec: RunSpec) -> dict[str, str]:
    """Of each of the user's own parts in a spec, by kind and name, such as "layer gain"."""
    return {one.label: one.fingerprint for one in plugins_of(spec)}


def code_problem(needed: Mapping[str, str]) -> str | None:
    """Why the code with these fingerprints can't be run here, if it can't."""
    for part, fingerprint in needed.items():
        kind, name = part.split()
        if (plugin := _loaded(kind, name)) is None:
            return (
                f"The plug-in {kind} {name!r} is missing. This run keeps its curves, and needs"
                " that code for anything more: load its file with --plugins."
            )
        if plugin.fingerprint != fingerprint:
            return (
                f"The plug-in {kind} {name!r} has changed since this run began. The run keeps its"
                " curves. Start a new one, or put the old code back."
            )
    return None


def require_code(needed: Mapping[str, str]) -> None:
    if problem := code_problem(needed):
        raise PluginChanged(problem)


@contextmanager
def same_code(needed: Mapping[str, str]) -> Iterator[None]:
    """Round the building of a trainer, since a file may be saved meanwhile."""
    require_code(needed)
    try:
        yield
    finally:
        require_code(needed)
