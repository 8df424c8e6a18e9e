"""Where a data set's files come from: the package, the user's own folder, or a download."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from nablab.data.dataset import ProgressCallback
from nablab.data.errors import DataUnavailable
from nablab.data.source import Origin
from nablab.home import home, make_home

PACKAGED = Path(__file__).parent / "packaged"
TIMEOUT = 15  # seconds of silence before the next mirror is tried


@dataclass(frozen=True)
class PackagedFiles:
    origin: ClassVar[Origin] = "packaged"
    names: tuple[str, ...]

    def find(self) -> list[Path]:
        return [PACKAGED / name for name in self.names]

    def bytes_to_download(self) -> int:
        return 0

    def fetch(self, progress: ProgressCallback) -> list[Path]:
        return self.find()


class RemoteFile(NamedTuple):
    name: str
    size: int
    sha256: str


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
        message = f"Downloading {self.id} ({total / 1e6:.0f} MB)"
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
        unpacked = file.name.removesuffix(".gz")
        # The last is the name stored inside MNIST's archives, which some unpackers prefer.
        names = (file.name, unpacked, unpacked.replace("-idx", ".idx"))
        return next((path for name in names if (path := self._own_folder / name).is_file()), None)

    def _download(self, file: RemoteFile, meter: "_Meter") -> None:
        import pooch  # slow to import, and seldom needed

        pooch.get_logger().setLevel("WARNING")
        downloader = pooch.HTTPDownloader(meter, chunk_size=1 << 16, timeout=TIMEOUT)
        failures = []
        for mirror in self.mirrors:
            meter.reset()
            try:
                make_home()
                pooch.retrieve(
                    mirror + file.name, file.sha256, file.name, self._downloads, None, downloader
                )
            except (OSError, ValueError) as error:
                failures.append(f"{mirror} ({_cause(error)})")
            else:
                return
        found = zip(self.files, self.find(), strict=True)
        needed = [other.name for other, path in found if other == file or not path.exists()]
        raise DataUnavailable(
            f"Couldn't download {file.name} from {' or '.join(failures)}. Try again when you are "
            f"online, or get {', '.join(needed)} some other way and put "
            f"{'them' if len(needed) > 1 else 'it'} in {self._own_folder}"
        )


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
