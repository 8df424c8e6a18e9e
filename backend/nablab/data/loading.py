"""From a spec's `data` to its outline, or to the data itself."""

from difflib import get_close_matches

from nablab.data.builtin import SOURCES
from nablab.data.dataset import Dataset, Outline, ProgressCallback
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError


def with_defaults(data: DataSpec) -> DataSpec:
    """`data` with the defaults of its set filled in. Settings that don't apply stay null."""
    if data.id not in SOURCES:
        raise _unknown(data.id)
    defaults = SOURCES[data.id].defaults
    given = data.model_dump(exclude_none=True, exclude={"id"})
    if strays := [name for name in given if name not in defaults]:
        raise SpecError(
            ("data",),
            f"{data.id} has no setting {' or '.join(strays)}: remove "
            f"{'them' if len(strays) > 1 else 'it'}. Its settings are {', '.join(defaults)}.",
            dict.fromkeys(strays),
        )
    return DataSpec(id=data.id, **(defaults | given))


def outline(data: DataSpec) -> Outline:
    """The shapes and sizes that `load` will give, without loading or downloading."""
    data = with_defaults(data)
    return SOURCES[data.id].outline(data)


def load(
    data: DataSpec, seed: int, progress: ProgressCallback = lambda message, share: None
) -> Dataset:
    """Generate, read or download the data, then split and scale it. Safe from any thread.

    Raises DataUnavailable. To cancel a download, raise an exception of your own from `progress`.
    """
    data = with_defaults(data)
    return SOURCES[data.id].load(data, seed, progress)


def _unknown(name: str) -> SpecError:
    close = get_close_matches(name.lower(), SOURCES, n=1)
    advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(SOURCES)}."
    return SpecError(("data", "id"), f"There is no data set with the id {name!r}. {advice}")
