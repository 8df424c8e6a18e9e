"""Nets known to work. The first is the page's default; each data set is offered its first."""

from nablab.presets import dense, generative, images, one_shot, prompts, sequences, transformers
from nablab.presets.preset import Preset

PRESETS = [*dense.PRESETS, *images.PRESETS, *sequences.PRESETS, *one_shot.PRESETS]
PRESETS += transformers.PRESETS + prompts.PRESETS + generative.PRESETS

__all__ = ["PRESETS", "Preset"]
