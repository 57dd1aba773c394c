"""Images and stereo pairs from disk."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError, naming
from ..images import MAX_FILE_BYTES, decode
from ..results import Array
from ..schema import read_bytes
from . import pds
from .calibration import read_calibration
from .frame import StereoFrame


def read_image(path: Path) -> Array:
    with naming(path):
        if path.suffix.lower() in pds.SUFFIXES:
            return pds.read_image(path)
        return decode(read_bytes(path, MAX_FILE_BYTES))


def read_pair(
    left: Path | str,
    right: Path | str,
    calibration: Sequence[Path | str] | None = None,
    rectified: bool = False,
) -> StereoFrame:
    """Decode a pair. `calibration` is the left and right eyes' files, if not beside the images.

    `rectified` says that the images are already those that a camera_info's P describes.
    """
    paths = Path(left), Path(right)
    images = [read_image(path) for path in paths]
    if paths[0].samefile(paths[1]):
        raise InputError(f"{left}: given as both the left and the right image")
    files = calibration or [_beside(paths[0], "left"), _beside(paths[1], "right")]
    if isinstance(files, str | Path) or len(files) != 2:
        raise InputError("a calibration is two files: the left eye's, then the right's")
    mine, theirs = (read_calibration(Path(file)) for file in files)
    if "right" in mine.name.lower() and "left" in theirs.name.lower():
        raise InputError(f"the eyes are swapped: {mine.name} is given as the left camera")
    if mine.up and theirs.up and max(abs(a - b) for a, b in zip(mine.up, theirs.up)) > 0.005:  # noqa: B905
        raise InputError("the rover moved between the two images: they are not a stereo pair")
    return StereoFrame(images[0], images[1], (mine.camera, theirs.camera), rectified, mine.up)


def _beside(image: Path, eye: str) -> Path:
    if image.suffix.lower() in pds.SUFFIXES:
        return image
    names = [image.stem + suffix for suffix in (".json", ".yaml", ".yml")] + [f"{eye}.yaml"]
    if image.stem[-3:-2] == "J":  # NASA's downloads end in a version that their record's id lacks
        names.append(image.stem[:-2] + ".json")
    for name in names:
        if image.with_name(name).is_file():
            return image.with_name(name)
    raise InputError(
        f"{image}: no calibration; put {names[0]}, {names[1]} or {eye}.yaml beside it, "
        "or pass --calibration"
    )
