"""A frame's small pictures for the report."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..messages.outputs import Published
from ..messages.overlay import overlay_jpeg
from ..palette import BY_COST, backdrop, sampled, shaded_by_depth
from ..results import UNKNOWN, CostMap, Result

SIDE_PX, QUALITY = 480, 80


@dataclass(frozen=True)
class Picture:
    caption: str
    format: str = ""  # empty where there is only the caption
    content: bytes = b""


@dataclass(frozen=True)
class Pictures:
    number: int
    at_s: float
    panels: tuple[Picture, ...]


def draw(frame: Published, number: int, at_s: float) -> Pictures:
    result = frame.result
    width_px = max(SIDE_PX * result.rig.width // max(result.left.shape), 1)
    view = overlay_jpeg(result, frame.rover.max_step_m, width_px, QUALITY).tobytes()
    rocks = "" if result.rocks is None else f", and {len(result.rocks)} rocks"
    panels = (
        Picture(f"Classes{rocks}", "jpeg", view),
        _depth(result, width_px),
        _map(frame, result.cost_map),
    )
    return Pictures(number, at_s, panels)


def _depth(result: Result, width_px: int) -> Picture:
    assert result.match
    if not result.match.density:
        return Picture("No depth")
    size = width_px, max(width_px * result.rig.height // result.rig.width, 1)
    plain = backdrop(result.left, size)
    depth_m = result.rig.depth_m(sampled(result.match.disparity, plain))
    picture, near_m, far_m = shaded_by_depth(plain, depth_m)
    caption = (
        f"Depth, {near_m:.1f} m (red) to {far_m:.1f} m (blue); {result.match.density:.0%} matched"
    )
    content = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, QUALITY))[1]
    return Picture(caption, "jpeg", content.tobytes())


def _map(frame: Published, cost_map: CostMap | None) -> Picture:
    """A square around the known cells and the camera, with x up and y to the left."""
    if cost_map is None:
        return Picture("No cost map: see the warnings")
    cost, grid = cost_map.cost, cost_map.grid
    middle = grid.cells // 2  # under the camera
    cells = np.vstack([np.argwhere(cost != UNKNOWN), (middle, middle)])
    side = min(int(np.ptp(cells, axis=0).max()) + 16, grid.cells)
    first = ((cells.min(axis=0) + cells.max(axis=0) - side) // 2).clip(0, grid.cells - side)
    shown = cost[first[0] :, first[1] :][:side, :side].T[::-1, ::-1]
    picture = cv2.resize(BY_COST[shown], (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_NEAREST)
    camera = ((side - (middle - first)) * SIDE_PX // side).tolist()
    for radius, grey in ((7, 0), (4, 255)):
        cv2.circle(picture, camera, radius, (grey,) * 3, cv2.FILLED, cv2.LINE_AA)
    caption = f"Cost in {frame.map_frame}, {side * grid.cell_m:.0f} m across"
    return Picture(caption, "png", cv2.imencode(".png", picture)[1].tobytes())
