"""Decoding images, and bringing any of them to 8-bit grey."""

import io

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from .errors import InputError
from .results import Array

MAX_PIXELS = 64_000_000
MAX_FILE_BYTES = 1 << 30


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS or max(width, height) > 16384:
        raise InputError(
            f"an image of {width} x {height} is outside the limits: "
            f"1 to 16384 px a side, and {MAX_PIXELS // 10**6} megapixels"
        )


def decode(content: bytes) -> Array:
    """Grey or BGR, at the stored depth. EXIF is ignored: a calibration is for stored pixels."""
    # OpenCV allocates before it checks, and prints its own errors; Pillow looks first.
    try:
        with Image.open(io.BytesIO(content)) as header:
            check_size(*header.size)
            header.load() if header.format == "JPEG" else header.verify()
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "" if isinstance(error, UnidentifiedImageError) else f" ({error})"
        raise InputError(f"truncated, or not an image{cause}") from error
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
    image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if image is None:
        raise InputError("truncated, or not an image")
    return image


def to_grey8(image: Array) -> Array:
    """Deeper images are scaled by the power of two that fits all but their glints into 8 bits."""
    image = np.asarray(image)
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.shape[2:] not in ((), (3,), (4,)) or image.ndim < 2 or image.dtype.kind not in "uif":
        raise InputError(f"an array of {image.dtype} and shape {image.shape} is not an image")
    check_size(image.shape[1], image.shape[0])
    if image.dtype not in (np.uint8, np.uint16):
        image = np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0).clip(0)
    image = np.require(image, requirements=["C", "A", "W"])
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    if image.dtype != np.uint8:
        step = max(1, min(image.shape) // 100)
        brightest = float(np.percentile(image[::step, ::step], 99.9)) or 1.0
        image = cv2.convertScaleAbs(image, alpha=2.0 ** np.floor(np.log2(255.99 / brightest)))
    return image
