"""Scores of masks that answer prompts. Unlike classes, they may overlap or leave a pixel out."""

from collections.abc import Iterable, Sequence

import numpy as np

from mars_terrain_perception.results import NO_LABEL, Array

BLANK_SHARE = 0.01  # of the labelled pixels: a smaller mask counts as blank


def count(masks: Iterable[Array], labels: Array, meant: Sequence[int]) -> Array:
    """[frame, prompt, 4]: the labelled pixels that are right, said, true, and all of them.

    `meant` is each prompt's class.
    """
    counts = []
    for answers, truth in zip(masks, labels, strict=True):
        labelled, true = truth != NO_LABEL, {label: truth == label for label in set(meant)}
        parts = (
            (mask & true[label], mask & labelled, true[label], labelled)
            for mask, label in zip(answers, meant, strict=True)
        )
        counts.append([list(map(np.count_nonzero, part)) for part in parts])
    return np.array(counts)


def iou(counts: Array) -> Array:
    """In percent, and NaN for a class with no labelled pixel."""
    right, said, true, _ = np.moveaxis(counts, -1, 0)
    return np.where(true > 0, 100 * right / (said + true - right).clip(1), np.nan)


def blank_when_absent(counts: Array) -> float | None:
    """Of the masks whose class is not in the frame's labels, the percentage that are blank."""
    _, said, true, labelled = np.moveaxis(counts, -1, 0)
    blank = (said < BLANK_SHARE * labelled)[(true == 0) & (labelled > 0)]
    return round(100 * float(blank.mean()), 2) if blank.size else None
