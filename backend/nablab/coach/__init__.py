"""The coach reads a run's measurements, says what is wrong, and proposes a repair."""

from nablab.coach.diagnosis import diagnose
from nablab.coach.findings import Finding
from nablab.coach.record import Record

__all__ = ["Finding", "Record", "diagnose"]
