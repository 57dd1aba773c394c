"""Readers of labelled data sets."""

from collections.abc import Sequence
from pathlib import Path

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.results import NO_LABEL

from . import ai4mars, conequest, folder
from .frames import Frames


def load(root: Path, split: str, size_px: int, validation_share: float) -> Frames | None:
    """`train`, `validation` or `test`, in any layout that is known. None where it has no frames."""
    if (root / "msl").is_dir():
        return ai4mars.load(root, split, size_px, validation_share)
    if (root / conequest.INDEX).exists():
        return conequest.load(root, split, size_px)
    if (root / "images").is_dir() or (root / "train/images").is_dir():
        return folder.load(root, split, size_px, validation_share)
    raise InputError(
        f"{root}: not a data set: it holds none of msl/, images/, train/images/ "
        f"and {conequest.INDEX}"
    )


def load_for_training(
    roots: Sequence[Path], size_px: int, validation_share: float
) -> tuple[list[Frames], list[Frames]]:
    """The data sets' training frames, and their validation frames."""

    def labelled(split: str) -> list[Frames]:
        sets = [
            frames for root in roots if (frames := load(root, split, size_px, validation_share))
        ]
        if not any((frames.labels != NO_LABEL).any() for frames in sets):
            raise InputError(
                f"{roots[0]}: no labels for the {split} split; add stations, "
                "or change validation_share"
            )
        return sets

    return labelled("train"), labelled("validation")
