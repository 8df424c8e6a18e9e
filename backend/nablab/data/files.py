"""Where a data set's files come from: the package, the user's own folder, or a download."""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

from filelock import FileLock

from nablab.data.dataset import Origin, ProgressCallback
from nablab.data.errors import DataUnavailable
from nablab.home import home, make_home

PACKAGED = Path(__file__).parent / "packaged"
TIMEOUT = 15  # seconds of silence before the next mirror is tried
PAUSES = (0, 1, 2, 4, 8)  # seconds before each round of the mirrors that brings nothing new
_BUSY = (408, 429, 500, 502, 503, 504)


@dataclass(frozen=True)
class PackagedFiles:
    origin: ClassVar[Origin] = "packaged"
    names: tuple[str, ...]
    folder: Path = PACKAGED

    def find(self) -> list[Path]:
        return [self.folder / name for name in self.names]

    def bytes_to_download(self) -> int:
        return 0

    def fetch(self, progress: ProgressCallback) -> list[Path]:
        return self.find()


class RemoteFile(NamedTuple):
    name: str
    size: int
    sha256: str
    folder: str = ""  # where it is below each mirror


@dataclass(frozen=True)
class RemoteFiles:
    origin: ClassVar[Origin] = "download"
    id: str
    mirrors: tuple[str, ...]
    files: tuple[RemoteFile, ...]

    def find(self) -> list[Path]:
        """Where each file is, or where it will be once it is downloaded."""
        return [self._own_copy(file) or self._downloads / file.name for file in self.files]

    def bytes_to_download(self) -> int:
        found = zip(self.files, self.find(), strict=True)
        return sum(file.size for file, path in found if not path.exists())

    def fetch(self, progress: ProgressCallback) -> list[Path]:
        """Check earlier downloads, and download what is missing or no longer passes."""
        wanted = [file for file in self.files if not self._own_copy(file)]
        total = sum(file.size for file in wanted)
        message = f"Downloading {self.id} ({total / 1e6:.1f} MB)"

        def report(index: int, received: int) -> None:
            done = sum(earlier.size for earlier in wanted[:index])
            progress(message, (done + min(received, wanted[index].size)) / total)

        for index, file in enumerate(wanted):
            if not _passes(file, self._downloads / file.name):
                self._download(file, partial(report, index))
        return self.find()

    @property
    def _downloads(self) -> Path:
        return home() / "downloads" / self.id

    @property
    def _own_folder(self) -> Path:
        return Path(os.environ.get("NABLAB_DATA") or home() / "data").expanduser() / self.id

    def _own_copy(self, file: RemoteFile) -> Path | None:
        # Browsers and gunzip drop ".gz". Other tools restore the name that MNIST's files had.
        unpacked = file.name.removesuffix(".gz")
        names = (file.name, unpacked, unpacked.replace("-idx", ".idx"))
        return next((path for name in names if (path := self._own_folder / name).is_file()), None)

    def _download(self, file: RemoteFile, report: Callable[[int], None]) -> None:
        try:
            make_home()
            self._downloads.mkdir(parents=True, exist_ok=True)
            with FileLock(self._downloads.with_name(f"{self.id}.lock")):  # against other processes
                causes = _from_mirrors(file, self.mirrors, self._downloads / file.name, report)
        except OSError as error:
            causes = dict.fromkeys(self.mirrors, str(error))
        if causes is None:
            return
        failures = [f"{mirror}{file.folder} ({cause})" for mirror, cause in causes.items()]
        found = zip(self.files, self.find(), strict=True)
        needed = [other.name for other, path in found if other == file or not path.exists()]
        raise DataUnavailable(
            f"Couldn't download {file.name} from {' or '.join(failures)}. Try again when you are "
            f"online, or get {', '.join(needed)} some other way and put "
            f"{'them' if len(needed) > 1 else 'it'} in {self._own_folder}"
        )


def _from_mirrors(
    file: RemoteFile, mirrors: tuple[str, ...], kept: Path, report: Callable[[int], None]
) -> dict[str, str] | None:
    """None once the file is there; or else why each mirror failed.

    What has arrived stays in a `.part` file, so that any later attempt goes on from there.
    """
    import requests  # slow to import, and seldom needed

    if _passes(file, kept):
        return None
    kept.unlink(missing_ok=True)
    part, causes = kept.with_name(f"{kept.name}.part"), {}
    hopeful, rounds, furthest = list(mirrors), 0, _size(part)
    second_chance = True
    while hopeful and rounds < len(PAUSES):
        time.sleep(PAUSES[rounds])
        for mirror in tuple(hopeful):
            resumed = bool(_size(part))
            try:
                _receive(mirror + file.folder + file.name, part, report)
            except requests.RequestException as error:
                causes[mirror], answer = _cause(error), error.response
                # Whoever is offline is told at once, unless the connection was there before.
                again = bool(_size(part)) if answer is None else answer.status_code in _BUSY
            else:
                if _passes(file, part):
                    part.replace(kept)
                    return None
                part.unlink(missing_ok=True)
                causes[mirror], again = "the file has the wrong checksum", resumed and second_chance
                if again:  # the earlier part may be to blame, so begin anew
                    second_chance, furthest, rounds = False, 0, -1
            if not again:
                hopeful.remove(mirror)
        arrived = min(_size(part), file.size)
        rounds, furthest = 0 if arrived > furthest else rounds + 1, max(furthest, arrived)
    return causes


def _receive(url: str, part: Path, report: Callable[[int], None]) -> None:
    import requests

    headers = {"Accept-Encoding": "identity"}
    if _size(part):
        headers["Range"] = f"bytes={_size(part)}-"
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as answer:
        if answer.status_code == requests.codes.range_not_satisfiable:  # nothing is left to send
            return
        answer.raise_for_status()
        with part.open("ab" if answer.status_code == requests.codes.partial else "wb") as stream:
            for piece in answer.iter_content(1 << 16):
                stream.write(piece)
                report(stream.tell())


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _passes(file: RemoteFile, path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256
    return False


def _cause(error: Exception) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"it answered {error.response.status_code}"
    if isinstance(error, requests.exceptions.SSLError):
        return "no secure connection could be made"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "no answer"
    return "the download was cut off"
