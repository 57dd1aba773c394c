"""One figure of a result: classes, rocks, depth and the cost map."""

import math

import cv2
import numpy as np

from .. import palette
from ..palette import LETHAL_COLOUR, LOW_ROCK_COLOUR, UNKNOWN_COLOUR, bgr
from ..results import MAX_GRADED_COST, UNKNOWN, Array, CostMap, Path, Result
from ..settings import RoverSettings
from .sheet import PANEL_PX, Sheet

PATH_COLOUR = bgr("#ff7bf5")
MAX_CAPTIONS = 14
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
ROUND_M = [first * 10.0**power for power in range(-2, 5) for first in (1, 2, 5)]

Route = tuple[tuple[float, float], Path]  # a goal, and the path towards it


def draw_overview(result: Result, route: Route | None, rover: RoverSettings, title: str) -> Array:
    """A BGR image."""
    assert result.labels is not None
    assert result.cost_map
    sheet, (height, width) = Sheet(title), result.left.shape
    scale = min(PANEL_PX[0] / width, PANEL_PX[1] / height)
    size = max(round(scale * width), 1), max(round(scale * height), 1)
    plain = palette.backdrop(result.left, size)

    sheet.panel("(a) Terrain classes", palette.tinted(plain, result.labels, 0.38))
    classes = dict(zip(result.classes, map(tuple, palette.BY_CLASS.tolist()), strict=False))
    sheet.legend(classes or {"geometry only": (128, 128, 128)})
    _draw_rocks(sheet, result, plain, rover)
    _draw_depth(sheet, result, plain)
    _draw_map(sheet, result.cost_map, route, rover)
    return sheet.picture()


def _draw_rocks(sheet: Sheet, result: Result, plain: Array, rover: RoverSettings) -> None:
    rocks, picture = result.rocks or [], plain.copy()
    if result.rock_samples is not None:
        ids = palette.sampled(result.rock_samples, plain)
        colours = [bgr(palette.rock_colour(rock.height_m, rover.max_step_m)) for rock in rocks]
        on = np.nonzero(ids)
        tint = np.where(ids[on] != cv2.erode(ids, CROSS)[on], 1, 0.2)[:, None]  # outlines each
        picture[on] = (1 - tint) * plain[on] + tint * np.reshape(colours, (-1, 3))[ids[on] - 1]
    title = f"(b) Rocks within {result.trusted_range_m:.0f} m ({len(rocks)}): width by height"
    sheet.panel(title, picture)

    captions: list[tuple[float, float]] = []
    scale = plain.shape[1] / result.rig.width
    for rock in sorted(rocks, key=lambda rock: -rock.box_px[2] * rock.box_px[3]):
        left, top, across, _ = (scale * side for side in rock.box_px)
        x, y = max(min(left + across / 2, plain.shape[1] - 50), 50), max(top - 3, 16)
        clear = all(abs(x - u) > 102 or abs(y - v) > 20 for u, v in captions)
        if clear and len(captions) < MAX_CAPTIONS:
            captions.append((x, y))
            sheet.tag(x, y, f"{rock.width_m:.2f} \N{MULTIPLICATION SIGN} {rock.height_m:.2f} m")
    limit = f"{rover.max_step_m:g} m"
    sheet.legend({f"{limit} or taller": bgr(LETHAL_COLOUR), f"under {limit}": bgr(LOW_ROCK_COLOUR)})


def _draw_depth(sheet: Sheet, result: Result, plain: Array) -> None:
    assert result.match
    depth_m = result.rig.depth_m(palette.sampled(result.match.disparity, plain))
    picture, near_m, far_m = palette.shaded_by_depth(plain, depth_m)
    sheet.panel(f"(c) Depth: {result.match.density:.0%} of pixels matched", picture)
    ticks = {
        f"{tick:g} m": math.log(tick / near_m, far_m / near_m)
        for tick in (*ROUND_M, *(3 * power for power in ROUND_M[::3]))
        if near_m <= tick <= far_m
    }
    sheet.scale(palette.BY_DEPTH, ticks)
    sheet.legend({"no match": (77, 77, 77)})


def _draw_map(sheet: Sheet, cost_map: CostMap, route: Route | None, rover: RoverSettings) -> None:
    """Around the known cells and the camera, with x up and y to the left."""
    cost, grid = cost_map.cost, cost_map.grid
    shown = np.vstack([grid.centres_m(np.argwhere(cost != UNKNOWN)), (0, 0)])
    low, high = shown.min(axis=0), shown.max(axis=0)
    px_per_m = 0.92 * float((PANEL_PX[::-1] / (high - low).clip(2)).min())
    origin = np.divide(PANEL_PX, 2) + px_per_m * (low + high)[::-1] / 2

    def pixels(points_m: Array) -> Array:
        return origin - px_per_m * points_m[..., 1::-1]

    (x, y), side = pixels(grid.centres_m(np.zeros(2))), px_per_m * grid.cell_m
    matrix = np.array([[0, -side, x], [-side, 0, y]])
    cells = cv2.warpAffine(cost, matrix, PANEL_PX, None, cv2.INTER_NEAREST, 0, (UNKNOWN,))
    picture = palette.coloured(cells, palette.BY_COST)
    entries = {"lethal": bgr(LETHAL_COLOUR), "unknown": bgr(UNKNOWN_COLOUR)}
    if route:
        goal, *poses = pixels(np.vstack([route[0], route[1].poses[:, :2]]).clip(-1e4, 1e4)).round()
        cv2.polylines(picture, [np.array(poses, np.int32)], False, PATH_COLOUR, 3, cv2.LINE_AA)
        for end in poses[-1:]:
            radius = round(px_per_m * rover.radius_m)
            cv2.circle(picture, end.astype(int), radius, PATH_COLOUR, 1, cv2.LINE_AA)
        for colour, thickness in (((0, 0, 0), 5), (PATH_COLOUR, 2)):
            cv2.drawMarker(picture, goal.astype(int), colour, cv2.MARKER_STAR, 18, thickness)
        entries["path"] = PATH_COLOUR
    cv2.fillConvexPoly(picture, np.add(origin, [(0, -7), (-6, 5), (6, 5)]).astype(np.int32), (0,))

    limits = f"steps to {rover.max_step_m:g} m, slopes to {rover.max_slope_deg:g}\N{DEGREE SIGN}"
    sheet.panel(f"(d) Traverse cost: {limits}", picture)
    if route:
        sheet.text(6, 4, route[1].message, "la", 14)
    sheet.axes(*(_ticks(*axis, px_per_m) for axis in zip(origin, PANEL_PX, strict=True)))
    sheet.text(PANEL_PX[0], PANEL_PX[1] + 34, "metres ahead, and to the left", "ra")
    ticks = {str(tick): tick / MAX_GRADED_COST for tick in range(0, MAX_GRADED_COST, 20)}
    sheet.scale(palette.BY_COST[: MAX_GRADED_COST + 1], ticks)
    sheet.legend(entries, 34)


def _ticks(origin_px: float, length_px: int, px_per_m: float) -> dict[str, float]:
    step_m = next(step for step in ROUND_M if step * px_per_m > 50)
    first, last = ((origin_px - end) / px_per_m / step_m for end in (length_px, 0))
    steps = range(math.ceil(first), math.floor(last) + 1)
    return {f"{n * step_m:g}": origin_px - n * step_m * px_per_m for n in steps}
