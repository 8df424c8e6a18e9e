"""Why a sweep can't be made or found."""

from pydantic import ValidationError

from nablab.spec import SpecError


class UnknownSweep(Exception):
    def __init__(self) -> None:
        super().__init__("There is no sweep with this id. It may have been deleted.")


class BadArm(Exception):
    """The arm with these varied settings can't be trained."""

    def __init__(
        self, label: str, settings: dict[str, object], fault: SpecError | ValidationError
    ) -> None:
        super().__init__(f"With {label}: {fault}")
        self.label, self.settings, self.fault = label, settings, fault


class MustWait(Exception):
    """A sweep's next run can't start until another run has halted."""
