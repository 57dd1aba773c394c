"""Scores of masks and of judges. They are kept by frame, for a bootstrap over scenes."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from mars_terrain_perception.results import Array

from ..datasets.rocks import UNSURE, RockFrame
from .judge import QualityNet, evidence
from .sam import Sam
from .stages import graded


class HeldOut:
    """Frames with rocks, prompted by the true boxes.

    Each score is [frame, 2]: a sum and its count. Its value is the ratio of their totals.
    """

    def __init__(self, sam: Sam, frames: Sequence[RockFrame]) -> None:
        self.rocks = sam.rocks(frames)
        self.scenes = [frame.scene for frame in frames]
        self._starts = np.cumsum([0, *(len(frame.boxes) for frame in frames)]).tolist()
        self._labels = [
            [torch.from_numpy(a).to(sam.device) for a in (f.ids.astype(np.int32), f.mask)]
            for f in frames
        ]

    def _by_frame(self, sums: Tensor, counts: Tensor | float = 1.0) -> Array:
        by_box = torch.stack([sums.float(), torch.ones_like(sums).float() * counts], 1)
        totals = by_box.new_zeros(len(self.scenes), 2)
        return totals.index_add_(0, self.rocks.prompts.views, by_box).cpu().numpy()

    def masks(self, sam: Sam) -> dict[str, Array]:
        """The IoU and Dice of all a frame's rock, and the IoU of each rock."""
        areas, ious = [], []
        for (start, end), (ids, rock) in zip(pairwise(self._starts), self._labels, strict=True):
            said = sam.paint(self.rocks.prompts[start:end], *ids.shape) * (rock | (ids != UNSURE))
            areas.append(torch.stack([(said > 0) & rock, (said > 0) | rock]).sum((1, 2)))
            right, ours, true = (
                each.flatten().bincount(minlength=end - start + 1)[1 : end - start + 1]
                for each in (said * (said == ids), said, ids)
            )
            ious.append(right / (ours + true - right))
        both, either = torch.stack(areas).cpu().numpy().T
        return {
            "iou": np.c_[both / either, np.ones(len(both))],
            "dice": np.c_[2 * both / (both + either), np.ones(len(both))],
            "iou_by_rock": self._by_frame(torch.cat(ious)),
        }

    @torch.no_grad()
    def judges(self, sam: Sam, judges: dict[str, QualityNet]) -> dict[str, dict[str, Array]]:
        """Of each judge, of SAM's own expected IoU (`sam`), and of the truth (`oracle`)."""
        logits, expected, ious = graded(sam, self.rocks)
        seen = evidence(self.rocks.prompts, logits)
        verdicts = {
            name: torch.cat([*map(j, torch.split(seen, 512))]) for name, j in judges.items()
        }
        return {
            name: {key: self._by_frame(*sums) for key, sums in agreement(scores, ious).items()}
            for name, scores in (verdicts | {"sam": expected, "oracle": ious}).items()
        }


def agreement(scores: Tensor, ious: Tensor) -> dict[str, tuple[Tensor, Tensor | float]]:
    """Sums and counts by box. Pairs of equal IoU do not count, and either may come first."""
    chosen = ious.gather(1, scores.argmax(1, keepdim=True))[:, 0]
    better, preferred = (each[:, :, None] > each[:, None] for each in (ious, scores))
    return {
        "top_1": (chosen == ious.amax(1), 1.0),
        "pairwise": ((better & preferred).sum((1, 2)), better.sum((1, 2))),
        "iou_of_choice": (chosen, 1.0),
    }


def percent(scores: dict[str, Array]) -> dict[str, float]:
    totals = {name: by_frame.sum(0).tolist() for name, by_frame in scores.items()}
    return {name: round(100 * total / max(count, 1), 2) for name, (total, count) in totals.items()}
