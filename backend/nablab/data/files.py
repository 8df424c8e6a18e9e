"""Where a data set's files come from: the package, the user's own folder, or a download."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple
from zipfile import ZipFile

from nablab.data.dataset import Origin, ProgressCallback
from nablab.data.errors import DataUnavailable
from nablab.data.formats import UNREADABLE
from nablab.home import home, make_home

PACKAGED = Path(__file__).parent / "packaged"
TIMEOUT = 15  # seconds of silence before the next mirror is tried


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
    # For a zip whose own checksum isn't known: `sha256` is that of the members with this ending.
    members: str | None = None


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
        for index, file in enumerate(wanted):
            done = sum(earlier.size for earlier in wanted[:index])
            self._download(file, _Meter(progress, message, done, done + file.size, total))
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

    def _download(self, file: RemoteFile, meter: "_Meter") -> None:
        kept = self._downloads / file.name
        if _passes(file, kept):
            return
        import pooch  # slow to import, and seldom needed

        pooch.get_logger().setLevel("WARNING")
        receive = pooch.HTTPDownloader(meter, chunk_size=1 << 16, timeout=TIMEOUT)

        def download(url: str, temporary: str, cache: None) -> None:
            receive(url, temporary, cache)
            if not _passes(file, Path(temporary)):
                raise ValueError("wrong checksum")

        failures = []
        for mirror in self.mirrors:
            meter.reset()
            try:
                make_home()
                kept.unlink(missing_ok=True)
                url = mirror + file.folder + file.name
                pooch.retrieve(url, None, file.name, self._downloads, downloader=download)
            except (OSError, ValueError) as error:
                failures.append(f"{mirror}{file.folder} ({_cause(error)})")
            else:
                return
        found = zip(self.files, self.find(), strict=True)
        needed = [other.name for other, path in found if other == file or not path.exists()]
        raise DataUnavailable(
            f"Couldn't download {file.name} from {' or '.join(failures)}. Try again when you are "
            f"online, or get {', '.join(needed)} some other way and put "
            f"{'them' if len(needed) > 1 else 'it'} in {self._own_folder}"
        )


def remove_unfinished_downloads() -> None:
    """What a kill left of them: pooch's temporary files."""
    for path in home().glob("downloads/*/tmp*"):
        with suppress(OSError):
            path.unlink()


def _passes(file: RemoteFile, path: Path) -> bool:
    with suppress(*UNREADABLE), path.open("rb") as stream:
        if file.members is None:
            return hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256
        with ZipFile(stream) as archive:
            chosen = [one for one in archive.infolist() if one.filename.endswith(file.members)]
            if sum(one.file_size for one in chosen) > 10 * file.size:
                return False
            listing = "".join(  # as sha256sum prints it
                f"{hashlib.sha256(archive.read(name)).hexdigest()}  {name}\n"
                for name in sorted(one.filename for one in chosen)
            )
        return hashlib.sha256(listing.encode()).hexdigest() == file.sha256
    return False


def _cause(error: Exception) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"it answered {error.response.status_code}"
    if isinstance(error, requests.exceptions.SSLError):
        return "no secure connection could be made"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "no answer"
    if isinstance(error, requests.RequestException):
        return "the download was cut off"
    if isinstance(error, ValueError):
        return "the file has the wrong checksum"
    return str(error)


@dataclass
class _Meter:
    """The progress bar that pooch drives for one file, from byte `start` to `end` of them all."""

    progress: ProgressCallback
    message: str
    start: int
    end: int
    all_bytes: int
    received: int = 0

    def update(self, size: int) -> None:
        self.received += size  # pooch counts a short last chunk as a whole one
        self.progress(self.message, min(self.start + self.received, self.end) / self.all_bytes)

    def reset(self) -> None:
        self.received = 0

    def close(self) -> None:
        pass
