"""How much of this computer, or of its container, nablab may use, and what its disks can do."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_OPEN_FILES = 10_240  # the most that macOS is sure to grant
_NETWORK_FILE_SYSTEMS = (
    *("nfs", "cifs", "smb", "afpfs", "afs", "webdav", "9p", "virtiofs"),
    *("ceph", "lustre", "gpfs", "beegfs", "fuse.sshfs", "fuse.glusterfs"),
)


def usable_cores(root: Path = Path("/")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for folder in _control_groups(root, "cpu"):
        words = _words(folder, "cpu.max") or _words(folder, "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if words and words[0].isdecimal():  # "max" and -1 mean no limit
            limits.append(math.ceil(int(words[0]) / int(words[1])))
    return min(limits)


def memory_budget(root: Path = Path("/")) -> int:
    """Bytes for runs and requests. The other half is for data sets, the browser and the rest."""
    limits: list[int] = [psutil.virtual_memory().total]
    for folder in _control_groups(root, "memory"):
        words = _words(folder, "memory.max") or _words(folder, "memory.limit_in_bytes")
        limits += [int(word) for word in words if word.isdecimal()]
    return min(limits) // 2


def raise_open_files_limit() -> None:
    """Each connection is an open file, and macOS starts a program with room for 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def is_on_network(path: Path) -> bool:
    path = path.resolve()
    if sys.platform == "win32":
        return path.drive.startswith(r"\\")  # a mapped drive resolves to its share
    kinds = {Path(one.mountpoint): one.fstype for one in psutil.disk_partitions(all=True)}
    kind = next((kinds[folder] for folder in path.parents if folder in kinds), "")
    return kind.startswith(_NETWORK_FILE_SYSTEMS)


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders in which Linux keeps this process's limits: its group's, and those above it."""
    for line in _words(root, "proc/self/cgroup", separator="\n"):
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2 names none
            mount, path = root / "sys/fs/cgroup" / controllers, Path(group.lstrip("/"))
            yield from (mount / one for one in (path, *path.parents))


def _words(folder: Path, *names: str, separator: str | None = None) -> list[str]:
    with suppress(OSError):
        return "".join((folder / name).read_text() for name in names).strip().split(separator)
    return []
