"""Training samples: a rule that labels sky and distant ground, and camera-like augmentation."""

import cv2
import numpy as np
from torch.utils.data import Dataset

from mars_terrain_perception.results import NO_LABEL, Array

from ..datasets import ai4mars

CLASSES = [*ai4mars.CLASSES, "far"]
FAR = CLASSES.index("far")


def label_far(image: Array, labels: Array) -> Array:
    """Mark the band that AI4Mars's 30 m mask cuts from the top of a frame as `far`.

    The band must end in a wide, level edge of labelled ground, and show none of the hard
    edges of rover hardware.
    """
    size = len(labels)
    share = (labels != NO_LABEL).mean(axis=1)
    top = int(np.argmax(share > 0))
    if not size // 20 < top < size // 2 or share[top + size // 16] < 0.6:
        return labels
    band = image[size // 64 : top].astype(np.float32)
    if np.percentile(np.abs(np.diff(band, axis=1)), 99.5) > 0.25 * band.mean():
        return labels
    labels = labels.copy()
    labels[: top - size // 64] = FAR
    return labels


class AugmentedFrames(Dataset[tuple[Array, Array]]):
    def __init__(self, frames: ai4mars.Frames, seed: int) -> None:
        self.frames = frames
        self.random = np.random.default_rng(seed)

    def __len__(self) -> int:
        return len(self.frames.names)

    def __getitem__(self, index: int) -> tuple[Array, Array]:
        image = self.frames.images[index]
        labels = label_far(image, self.frames.labels[index])
        grey = image.astype(np.float32)
        if labels[0, 0] == FAR and self.random.random() < 0.3:
            grey, labels = _add_sky(grey, labels, self.random)
        grey, labels = _warp(_relight(grey, self.random), labels, self.random)
        return np.rint(grey).astype(np.uint8)[None], labels.astype(np.int64)


def _add_sky(grey: Array, labels: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Tilt the view up: Curiosity's labelled frames show little sky."""
    size = len(grey)
    rows = int(random.uniform(0.1, 0.75) * size)
    ground = np.vstack([grey[4:5].repeat(rows + 4, axis=0), grey[4 : size - rows]])
    corners = grey[4:8].mean() * random.uniform(1, 1.7) * random.uniform(0.8, 1.2, (2, 2))
    sky = cv2.resize(corners, (size, size), interpolation=cv2.INTER_CUBIC)
    hills = cv2.resize(random.uniform(2, 14, (1, 7)), (size, 1), interpolation=cv2.INTER_CUBIC)
    above = np.arange(size)[:, None] < rows + hills
    grey = np.where(above, sky + random.normal(0, random.uniform(0, 0.6), sky.shape), ground)
    return grey.astype(np.float32), np.vstack([labels[:1].repeat(rows, 0), labels[: size - rows]])


def _relight(grey: Array, random: np.random.Generator) -> Array:
    y, x = np.ogrid[0 : 1 : len(grey) * 1j, 0 : 1 : len(grey) * 1j]
    radius2 = (x - random.random()) ** 2 + (y - random.random()) ** 2
    vignette = (1 - 0.35 * random.random() ** 2 * radius2).astype(np.float32)
    grey = (np.maximum(grey, 0) * vignette / 128) ** np.float32(random.uniform(0.7, 1.3))
    return np.clip(grey * np.float32(128 * random.uniform(0.8, 1.6)), 1, 255)


def _warp(grey: Array, labels: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Mirror, turn and zoom. What falls outside is black, as in a rectified view."""
    size = len(grey)
    if random.random() < 0.5:
        grey, labels = grey[:, ::-1], labels[:, ::-1]
    if random.random() < 0.4:
        return grey, labels
    centre = tuple(random.uniform(0.2, 0.8, 2) * size)
    matrix = cv2.getRotationMatrix2D(centre, random.normal(0, 7), random.uniform(0.8, 1.4))
    matrix[0] *= random.uniform(0.85, 1.1)
    return (
        cv2.warpAffine(grey, matrix, (size, size)),
        cv2.warpAffine(labels, matrix, (size, size), None, cv2.INTER_NEAREST, 0, (NO_LABEL,)),
    )
