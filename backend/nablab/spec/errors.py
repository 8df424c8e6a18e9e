"""What is raised for a spec that parses but can't work."""

from typing import Any

Location = tuple[str | int, ...]


class SpecError(Exception):
    """`loc` leads from the spec's root to the fault; `fix` has fields that would mend it there."""

    def __init__(self, loc: Location, msg: str, fix: dict[str, Any] | None = None) -> None:
        super().__init__(loc, msg, fix)
        self.loc, self.msg, self.fix = loc, msg, fix

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.loc))}: {self.msg}"
