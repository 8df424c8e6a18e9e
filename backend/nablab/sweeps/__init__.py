"""Fair comparisons: labelled arms, each a whole spec, all trained on the same seeds."""

from nablab.sweeps.errors import BadArm, UnknownSweep
from nablab.sweeps.records import Arm, ArmResult, Judgement, Sweep
from nablab.sweeps.service import Sweeps

__all__ = ["Arm", "ArmResult", "BadArm", "Judgement", "Sweep", "Sweeps", "UnknownSweep"]
