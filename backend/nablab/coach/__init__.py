"""The coach measures a run, tries repairs on its seed, and offers the one that helped."""

from nablab.coach.diagnosis import Finding, describe, diagnose
from nablab.coach.evidence import Record
from nablab.coach.trials import Trials

__all__ = ["Finding", "Record", "Trials", "describe", "diagnose"]
