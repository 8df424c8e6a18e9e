"""Uploaded images as a data set."""

from functools import cached_property
from pathlib import Path
from typing import Any

import safetensors.numpy

from nablab.data.files import PackagedFiles
from nablab.data.formats import Labelled
from nablab.data.identities import Counts
from nablab.data.images import Images, OneShotImages, Pictures
from nablab.data.source import About
from nablab.data.splitting import Examples, upload_defaults
from nablab.data.uploads import storage
from nablab.data.uploads.examples import image_copies, part_numbers
from nablab.data.uploads.storage import Upload
from nablab.spec.data import DataSpec


class UploadedImages(Images):
    def __init__(self, about: About, folder: Path, upload: Upload) -> None:
        height, width, channels = upload.shape
        counts, files = list(upload.classes.values()), PackagedFiles((storage.IMAGES,), folder)
        shape = (height, width, channels)
        super().__init__(about, files, shape, list(upload.classes), (counts, 0), validation=0.2)
        self.origin, self._parts = "upload", part_numbers(upload.parts)
        # Matching unseen identities takes two of them, and training takes two more.
        matchable = sum(count >= 2 for count in counts)
        self.one_shot = OneShotImages(self, max(0.3, 2 / matchable) if matchable >= 4 else 0)

    def defaults_for(self, data: DataSpec) -> dict[str, Any]:
        return self.defaults | upload_defaults(self._examples, data, self.defaults["validation"])

    def examples(self) -> Examples:
        return self._examples

    @cached_property
    def _examples(self) -> Examples:
        """The pixels aren't kept, since listing the uploads asks this of every one."""
        images, labels = _labelled(self.files.find()[0])
        ways = ("given",) * (self._parts is not None) + ("distinct", "random")
        return Examples(labels, ways, parts=self._parts, copies=image_copies(images, labels))

    def _measure(self, paths: list[Path]) -> Counts:
        return self._published

    def _read(self, paths: list[Path]) -> Pictures:
        return Pictures(_labelled(paths[0]))


def _labelled(path: Path) -> Labelled:
    arrays = safetensors.numpy.load(storage.read(path.parent, path.name))
    return Labelled(arrays["images"], arrays["labels"])
