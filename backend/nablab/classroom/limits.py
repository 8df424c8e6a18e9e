"""How much of the server a class may take."""

from dataclasses import dataclass

MB = 1 << 20


@dataclass(frozen=True)
class Limits:
    """For each student: bytes of memory and of disk, and runs training at once."""

    memory: int = 512 * MB
    disk: int = 500 * MB
    runs: int = 4
    students: int = 200


def megabytes(size: int) -> str:
    return f"{max(size, 0) / MB:,.1f}".removesuffix(".0") + " MB"
