"""An uploaded text, to be continued character by character."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nablab.data.dataset import Dataset, Outline, ProgressCallback
from nablab.data.errors import Unreadable
from nablab.data.limits import MAX_CHARACTERS, require_within
from nablab.data.reading.table import Remarks
from nablab.data.recipe import Tokenizer
from nablab.data.source import About, Source, require_steps, require_windows
from nablab.data.splitting import (
    held_out,
    split_rows,
    upload_defaults,
    windows_in_order,
)
from nablab.data.texts import Vocabulary, in_windows, token_dataset
from nablab.data.uploads import storage
from nablab.data.uploads.storage import Upload
from nablab.spec.data import DataSpec

MOST_CHARACTERS = 255
_FILE, _UNKNOWN, _SHORTEST = "text.txt", "\ufffd", 20


def keep_text(title: str, text: str, remarks: Remarks) -> str:
    require_within(len(text), MAX_CHARACTERS, "characters")
    alphabet = len(set(text))
    if len(text.strip()) < _SHORTEST or alphabet < 2:
        raise Unreadable(
            f"There is too little text to learn from: give {_SHORTEST} letters or more."
        )
    if alphabet > MOST_CHARACTERS:
        remarks.note(
            f"Of {alphabet:,} characters, all but the {MOST_CHARACTERS} commonest are one."
        )
    upload = Upload(
        form="text",
        title=title,
        rows=len(text),
        notes=tuple(remarks.notes),
        alternatives=tuple(remarks.alternatives),
        alphabet=alphabet,
    )
    return storage.add(upload, [(_FILE, text.encode())])


class UploadedText(Source):
    """Cut into windows that don't overlap. Its end is held out."""

    origin = "upload"

    def __init__(self, about: About, folder: Path, upload: Upload) -> None:
        super().__init__(about, 0.1, length=min(64, upload.rows // 10))
        del self.defaults["normalize"]
        self._folder, self._upload = folder, upload

    def defaults_for(self, data: DataSpec) -> dict[str, Any]:
        windows = (self._upload.rows - 1) // (data.length or self.defaults["length"])
        return self.defaults | upload_defaults(windows_in_order(windows), data, 0.1)

    def outline(self, data: DataSpec) -> Outline:
        """Which characters the classes are is known only once the training part is read."""
        targets, size = self._upload.rows - 1, min(self._upload.alphabet, MOST_CHARACTERS) + 1
        windows = targets // require_windows(targets // 2, data)
        shape, classes = (require_steps(windows, data),), tuple(range(size))
        whole = Outline("text", "next_token", shape, classes, (), windows, 0, 0, size)
        return held_out(whole, data, windows_in_order(windows))

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        outline, text = self.outline(data), storage.read(self._folder, _FILE, bytes.decode)
        (length,), size = outline.shape, outline.vocabulary
        rows = split_rows(windows_in_order((len(text) - 1) // length), data, seed)
        seen = [text[row * length : (row + 1) * length] for row in rows.train.tolist()]
        counts = Counter(
            "".join([*seen, text[(rows.train[-1] + 1) * length]]).replace(_UNKNOWN, "")
        )
        tokens = [_UNKNOWN, *sorted(character for character, _ in counts.most_common(size - 1))]
        known = Vocabulary(tokens + [""] * (size - len(tokens)))
        inputs, targets = in_windows(np.array(known.ids(text), np.int32), length)
        how = Tokenizer(unit="character", case="kept", plain=False, unknown=0)
        return token_dataset(
            replace(outline, classes=known.tokens),
            inputs,
            targets,
            rows,
            known.tokens,
            known.ids,
            how,
        )
