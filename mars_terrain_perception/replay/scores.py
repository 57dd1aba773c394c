"""The scores, each pooled over frames in a fixed amount of memory. All are shares, 0 to 1."""

from collections import Counter
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ..results import LETHAL, NO_LABEL, Array, CostMap, Grid
from ..simulation.truth import UNSCORED_ROCK

Scores = dict[str, float | None]  # None where there was nothing to count
MEANINGS = {
    "miou": "Mean intersection over union of the classes in the truth",
    "rock_ap": "Average precision of rock boxes at an IoU of 0.5, the larger ranked first",
    "rock_precision": "Listed rocks that are true",
    "rock_recall": "True rocks that are listed",
    "bad_1": "Pixels with true depth that are over 1 px off, or unmatched",
    "bad_2": "The same at 2 px",
    "bad_2_matched": "Matched pixels that are over 2 px off",
    "hazard_recall": "Hazard cells that are lethal, or next to a lethal cell",
    "hazards_barred": "The same, with unknown cells counted as lethal",
    "safe_drivable": "Safe cells that are neither lethal nor unknown",
}
MIN_IOU, MIN_UNSCORED_SHARE = 0.5, 0.25
RANKS_PER_DOUBLING = 16  # of a box's area


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


class ClassScore:
    def __init__(self) -> None:
        self._confusion = np.zeros((256, 256), np.int64)  # [true, found]

    def add(self, found: Array, true: Array) -> None:
        pairs = (true.astype(np.uint16) << 8 | found).ravel()
        self._confusion += np.bincount(pairs, minlength=256**2).reshape(256, 256)

    def ious(self, classes: Sequence[str], true_names: Mapping[int, str]) -> dict[str, float]:
        """By name. The pixels of a true class that the model lacks are left out."""
        counts = np.zeros((len(classes), 256))
        for label, name in true_names.items():
            if name in classes and label < NO_LABEL:
                counts[classes.index(name)] += self._confusion[label]
        return {
            name: float(counts[i, i] / (counts[i].sum() + counts[:, i].sum() - counts[i, i]))
            for i, name in enumerate(classes)
            if counts[i].any()
        }


class DisparityScore:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, found: Array, true: Array) -> None:
        error = np.abs(found - true)  # NaN without a match or without truth
        masks = {
            "true": np.isfinite(true),
            "matched": np.isfinite(error),
            "within_1": error <= 1,
            "within_2": error <= 2,
        }
        self._counts.update({name: int(np.count_nonzero(mask)) for name, mask in masks.items()})

    def scores(self) -> Scores:
        n = self._counts
        return {
            "bad_1": _share(n["true"] - n["within_1"], n["true"]),
            "bad_2": _share(n["true"] - n["within_2"], n["true"]),
            "bad_2_matched": _share(n["matched"] - n["within_2"], n["matched"]),
        }


class RockScore:
    def __init__(self) -> None:
        self._true = 0
        self._ranked = np.zeros((32 * RANKS_PER_DOUBLING, 2))  # false and true finds, by area

    def add(self, boxes: Sequence[tuple[int, int, int, int]], ids: Array) -> None:
        """A box that matches no rock, and lies on unscored pixels, is neither true nor false."""
        corners = _corners(ids)
        self._true += len(corners)
        areas, free = np.prod(corners[:, 2:] - corners[:, :2], axis=1), np.ones(len(corners), bool)
        for left, top, width, height in sorted(boxes, key=lambda box: -box[2] * box[3]):
            low = np.maximum(corners[:, :2], (left, top))
            high = np.minimum(corners[:, 2:], (left + width, top + height))
            shared = np.prod((high - low).clip(0), axis=1)
            ious = free * shared / (areas + width * height - shared)
            hit = ious.max(initial=0) >= MIN_IOU
            if hit:
                free[ious.argmax()] = False
            under = ids[top : top + height, left : left + width]
            if hit or np.mean(under == UNSCORED_ROCK) < MIN_UNSCORED_SHARE:
                self._ranked[int(RANKS_PER_DOUBLING * np.log2(width * height)), int(hit)] += 1

    def scores(self) -> Scores:
        false, true = self._ranked[::-1].T
        precision = true.cumsum() / np.maximum((true + false).cumsum(), 1)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return {
            "rock_ap": _share(envelope @ true, self._true),
            "rock_precision": _share(true.sum(), self._ranked.sum()),
            "rock_recall": _share(true.sum(), self._true),
        }


def _corners(ids: Array) -> Array:
    """Each instance's left and top, and one past its right and bottom."""
    rows, columns = np.nonzero((ids > 0) & (ids != UNSCORED_ROCK))
    names, which = np.unique(ids[rows, columns], return_inverse=True)
    corners = np.tile([*ids.shape[::-1], 0, 0], (len(names), 1))
    for axis, places in enumerate((columns, rows)):
        np.minimum.at(corners[:, axis], which, places)
        np.maximum.at(corners[:, axis + 2], which, places + 1)
    return corners


def near(cells: Array) -> Array:
    """These cells and their neighbours."""
    return cv2.dilate(cells.view(np.uint8), np.ones((3, 3)))


def count_cells(cost: Array, hazards: Array, safe: Array) -> Counter[str]:
    """What a map makes of the true hazards and the safe cells, given as flat indices."""
    return Counter(
        hazards=len(hazards),
        barred=int((cost.flat[hazards] >= LETHAL).sum()),
        barred_near=int(near(cost >= LETHAL).flat[hazards].sum()),
        lethal_near=int(near(cost == LETHAL).flat[hazards].sum()),
        safe=len(safe),
        drivable=int((cost.flat[safe] < LETHAL).sum()),
    )


class HazardScore:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, found: CostMap | None, true: Array, true_grid: Grid) -> None:
        """True cells off the map are not scored. With no map, every one is missed."""
        cells = [np.argwhere(true == value) for value in (LETHAL, 0)]
        if found is None:
            self._counts.update(hazards=len(cells[0]), safe=len(cells[1]))
            return
        grid, indices = found.grid, []
        for chosen in cells:
            rows, columns = grid.cells_at(true_grid.centres_m(chosen))
            indices.append(rows * grid.cells + columns)
        self._counts.update(count_cells(found.cost, *indices))

    def scores(self) -> Scores:
        n = self._counts
        return {
            "hazard_recall": _share(n["lethal_near"], n["hazards"]),
            "hazards_barred": _share(n["barred_near"], n["hazards"]),
            "safe_drivable": _share(n["drivable"], n["safe"]),
        }
