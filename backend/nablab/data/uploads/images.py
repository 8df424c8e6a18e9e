"""Uploaded images as a data set."""

from pathlib import Path

import safetensors.numpy

from nablab.data.files import PackagedFiles
from nablab.data.formats import Labelled
from nablab.data.identities import Counts
from nablab.data.images import Images, OneShotImages, Pictures
from nablab.data.source import About
from nablab.data.uploads import storage
from nablab.data.uploads.storage import Upload


class UploadedImages(Images):
    def __init__(self, about: About, folder: Path, upload: Upload) -> None:
        height, width, channels = upload.shape
        counts, files = list(upload.classes.values()), PackagedFiles((storage.IMAGES,), folder)
        shape = (height, width, channels)
        super().__init__(about, files, shape, list(upload.classes), (counts, 0), validation=0.2)
        self.origin = "upload"
        # Matching unseen identities takes two of them, and training takes two more.
        matchable = sum(count >= 2 for count in counts)
        self.one_shot = OneShotImages(self, max(0.3, 2 / matchable) if matchable >= 4 else 0)

    def _measure(self, paths: list[Path]) -> Counts:
        return self._published

    def _read(self, paths: list[Path]) -> Pictures:
        arrays = safetensors.numpy.load(storage.read(paths[0].parent, storage.IMAGES))
        return Pictures(Labelled(arrays["images"], arrays["labels"]))
