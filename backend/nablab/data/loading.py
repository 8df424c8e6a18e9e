"""From a spec's `data` to its outline, or to the data itself."""

from difflib import get_close_matches

from nablab.data.builtin import SOURCES
from nablab.data.dataset import Dataset, Outline, ProgressCallback
from nablab.data.source import Source
from nablab.data.uploads import library, storage
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError


def with_defaults(data: DataSpec, one_shot: bool = False) -> DataSpec:
    """`data` with the defaults of its set filled in. Settings that don't apply stay null."""
    defaults = _source(data.id, one_shot).defaults_for(data)
    given = data.model_dump(exclude_defaults=True, exclude={"id"})
    if data.normalize == "none" and "normalize" not in defaults:
        del given["normalize"]  # tokens are never scaled, which is just what was asked
    if strays := [name for name in given if name not in defaults]:
        raise SpecError(
            ("data",),
            f"{data.id} has no setting {' or '.join(strays)}: remove "
            f"{'them' if len(strays) > 1 else 'it'}. Its settings are {', '.join(defaults)}.",
            {name: DataSpec.model_fields[name].default for name in strays},
        )
    return DataSpec(id=data.id, **(defaults | given))


def outline(data: DataSpec, one_shot: bool = False) -> Outline:
    """The shapes and sizes that `load` will give, without loading or downloading."""
    return _source(data.id, one_shot).outline(with_defaults(data, one_shot))


def load(
    data: DataSpec,
    seed: int,
    progress: ProgressCallback = lambda message, share: None,
    one_shot: bool = False,
) -> Dataset:
    """Generate, read or download the data, then split and scale it. Safe from any thread.

    With `one_shot`, whole identities are held out instead of some examples of each.
    Raises DataUnavailable. To cancel a download, raise an exception of your own from `progress`.
    """
    if uploaded := data.id not in SOURCES and storage.ID.fullmatch(data.id):
        library.find(data.id)  # if it is gone, that is no fault of the spec's
    dataset = _source(data.id, one_shot).load(with_defaults(data, one_shot), seed, progress)
    return library.while_kept(dataset, data.id) if uploaded else dataset


def _source(name: str, one_shot: bool) -> Source:
    try:
        whole = SOURCES.get(name) or library.find(name).source
    except storage.Gone as gone:
        if storage.ID.fullmatch(name):
            raise SpecError(("data", "id"), str(gone)) from gone
        raise _unknown(name) from None
    if source := whole.one_shot if one_shot else whole:
        return source
    suitable = [other for other, source in SOURCES.items() if source.one_shot]
    raise SpecError(
        ("data", "id"),
        f"One-shot recognition needs labelled images, which {name} doesn't have. Use another "
        f"loss, or one of {', '.join(suitable)}.",
    )


def _unknown(name: str) -> SpecError:
    close = get_close_matches(name.lower(), SOURCES, n=1, cutoff=0.7)
    advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(SOURCES)}."
    return SpecError(("data", "id"), f"There is no data set with the id {name!r}. {advice}")
