"""Sending a data set in parts, so that arrays which a worker has already needn't go again."""

import hashlib
import io
import pickle
import weakref
from dataclasses import replace
from threading import Lock
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from nablab.data import Dataset

Bytes = NDArray[np.uint8]
_SMALL = 1 << 14  # bytes; a smaller array isn't worth a round trip of its own
_digests: dict[int, str] = {}  # by the id of an array, for as long as it lives


def pack(dataset: Dataset) -> tuple[bytes, dict[str, Bytes]]:
    """All that training needs of it but its large arrays, and those by their digests."""
    parts: dict[str, Bytes] = {}

    class Packer(pickle.Pickler):
        def persistent_id(self, obj: object) -> object:
            if not isinstance(obj, np.ndarray) or obj.nbytes < _SMALL:
                return None
            content = np.ascontiguousarray(obj).reshape(-1).view(np.uint8)
            if id(obj) not in _digests:
                _digests[id(obj)] = hashlib.sha256(content.data).hexdigest()
                weakref.finalize(obj, _digests.pop, id(obj), None)
            parts[_digests[id(obj)]] = content
            return _digests[id(obj)], obj.dtype, obj.shape

    packed = io.BytesIO()
    Packer(packed).dump(replace(dataset, encoder=_only_on_the_server, points=None))
    return packed.getvalue(), parts


def unpack(packed: bytes, parts: dict[str, Bytes]) -> Dataset:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, pid: Any) -> NDArray[Any]:
            digest, dtype, shape = pid
            array: NDArray[Any] = parts[digest].view(dtype).reshape(shape)
            return array

    dataset: Dataset = Unpacker(io.BytesIO(packed)).load()
    return dataset


def _only_on_the_server(raw: object) -> NDArray[Any]:
    raise RuntimeError("a worker has no raw inputs to encode")


class ArrayCache:
    """A worker's arrays: all that are in use, and the latest others up to so many bytes."""

    def __init__(self, size: int) -> None:
        self._lock = Lock()
        self._alive: weakref.WeakValueDictionary[str, Bytes] = weakref.WeakValueDictionary()
        self._latest: LRUCache[str, Bytes] = LRUCache(size, len)

    def find(self, digest: str) -> Bytes | None:
        if (part := self._alive.get(digest)) is not None:
            self.keep(digest, part)
        return part

    def keep(self, digest: str, part: Bytes) -> None:
        with self._lock:
            self._alive[digest] = part
            if part.size <= self._latest.maxsize:
                self._latest[digest] = part

    def clear(self) -> None:
        with self._lock:
            self._latest.clear()
