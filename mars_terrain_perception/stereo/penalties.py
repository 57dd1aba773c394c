"""From settings to the numbers that steer each level."""

from collections.abc import Sequence

import numpy as np

from ..kernels.layout import Tuning
from ..results import Array
from ..settings import StereoSettings
from .pyramid import SUPPORT_LEVELS

EDGE_GAIN = 3
EDGE_CONTRAST = 32
WEAK_TEXTURE = 64  # the sum of 12 steps between neighbours, in grey levels
COARSE_EXTRA_EVIDENCE = 4  # a coarse level's false match would cover many pixels


def class_table(settings: StereoSettings, classes: Sequence[str]) -> Array:
    """A row for each class id, then one for no class, which unlisted classes share."""
    rows = [settings.classes.get(name, settings.unlabelled) for name in classes]
    rows.append(settings.unlabelled)
    return np.array([(row.small_jump, row.large_jump, row.support) for row in rows], np.uint8)


def tuning(settings: StereoSettings, level: int, depth: int, labelled: bool) -> Tuning:
    steered = settings.steering != "plain"
    return Tuning(
        coarsest=level == depth - 1,
        inherits=level + 1 < min(depth, SUPPORT_LEVELS),
        labelled=labelled,
        label_cost=settings.label_cost,
        edge_gain=EDGE_GAIN if steered else 0,
        edge_contrast=EDGE_CONTRAST if steered else 255,
        weak_texture=WEAK_TEXTURE if steered else 0,
        min_evidence=settings.min_evidence + (COARSE_EXTRA_EVIDENCE if level else 0),
        uniqueness=settings.uniqueness,
        speckle_px=settings.speckle_px,
        island_factor=8 if level else 30,
    )
