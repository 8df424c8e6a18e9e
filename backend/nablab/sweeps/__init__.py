"""Fair comparisons: labelled arms, each a whole spec, all trained on the same seeds."""

from nablab.sweeps.manager import Sweeps
from nablab.sweeps.records import Arm, ArmResult, BadArm, Judgement, Sweep, UnknownSweep

__all__ = ["Arm", "ArmResult", "BadArm", "Judgement", "Sweep", "Sweeps", "UnknownSweep"]
