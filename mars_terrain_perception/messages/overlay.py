"""One small JPEG of what the rover sees, for an operator on a radio link."""

import cv2

from ..palette import BY_CLASS, backdrop, bgr, rock_colour, tinted
from ..results import Array, Result

TINT = 0.3
FONT, FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.4


def overlay_jpeg(result: Result, max_step_m: float, width_px: int, quality: int) -> Array:
    """The left view tinted by class, with a box around each rock."""
    assert result.labels is not None
    scale = min(width_px / result.rig.width, 1)
    size = round(result.rig.width * scale), max(round(result.rig.height * scale), 1)
    picture = tinted(backdrop(result.left, size), result.labels, TINT)
    for rock in result.rocks or ():
        box = [round(side * scale) for side in rock.box_px]
        cv2.rectangle(picture, box, bgr(rock_colour(rock.height_m, max_step_m)), 2)
    left = 0
    for name, colour in zip(result.classes, BY_CLASS.tolist(), strict=False):
        width = cv2.getTextSize(name, FONT, FONT_SCALE, 1)[0][0] + 8
        cv2.rectangle(picture, (left, 0, width, 16), colour, cv2.FILLED)
        cv2.putText(picture, name, (left + 4, 12), FONT, FONT_SCALE, (0, 0, 0), 1, cv2.LINE_AA)
        left += width
    return cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].ravel()
