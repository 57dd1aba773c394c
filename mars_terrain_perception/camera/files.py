"""Images and stereo pairs from disk."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ..errors import InputError, naming
from ..images import MAX_FILE_BYTES, decode
from ..results import Array
from ..schema import read_bytes
from . import pds
from .beside import find_calibration
from .calibration import read_calibration
from .formats.common import Calibration, Images
from .frame import StereoFrame
from .posed import PosedCamera, shared_view, side_by_side


def read_image(path: Path) -> Array:
    with naming(path):
        if path.suffix.lower() in pds.SUFFIXES:
            return pds.read_image(path)
        return decode(read_bytes(path, MAX_FILE_BYTES))


def read_pair(
    left: Path | str,
    right: Path | str,
    calibration: Sequence[Path | str] | Path | str | None = None,
    rectified: bool = False,
    cameras: Sequence[str] | None = None,
) -> StereoFrame:
    """Decode a pair. `calibration` is one file or two, if they are not beside the images.

    `rectified` says that the images are already those that the calibration's P describes.
    `cameras` names the left and right eyes in a file of several cameras.
    """
    paths = Path(left), Path(right)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(read_image, paths)
    if paths[0].samefile(paths[1]):
        raise InputError(f"{left}: given as both the left and the right image")
    if cameras and (isinstance(cameras, str) or len(cameras) != 2):
        raise InputError("cameras is two names: the left eye's, then the right's")
    given = [calibration] if isinstance(calibration, str | Path) else calibration
    files = [Path(file) for file in given] if given else find_calibration(*paths)
    sizes = (first.shape[1], first.shape[0]), (second.shape[1], second.shape[0])
    mine, theirs = read_calibration(files, Images(sizes, tuple(cameras or ()), rectified))
    if "right" in mine.name.lower() and "left" in theirs.name.lower():
        raise InputError(f"the eyes are swapped: {mine.name} is given as the left camera")
    if mine.up and theirs.up and max(abs(a - b) for a, b in zip(mine.up, theirs.up)) > 0.005:  # noqa: B905
        raise InputError("the rover moved between the two images: they are not a stereo pair")
    return StereoFrame(first, second, (mine.camera, theirs.camera), rectified, _up(mine, theirs))


def _up(mine: Calibration, theirs: Calibration) -> tuple[float, ...] | None:
    """As StereoFrame has it: with no rover frame, on the rectified camera's axes."""
    left, right = mine.camera, theirs.camera
    if mine.up and isinstance(left, PosedCamera) and isinstance(right, PosedCamera):  # noqa: SIM102
        if not left.on_rover and side_by_side(left, right):
            return tuple((np.array(mine.up) @ shared_view(left, right)[0]).tolist())
    return mine.up
