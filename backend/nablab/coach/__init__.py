"""The coach reads a run's measurements, says what is wrong, and proposes a repair."""

from nablab.coach.diagnosis import diagnose
from nablab.coach.evidence import Record
from nablab.coach.findings import Finding

__all__ = ["Finding", "Record", "diagnose"]
