"""One list of rocks, from the detector's masks and from all else that stands above the ground.

The detector says where a rock ends, and stereo whether it is there. Each raised point counts in
some patch's height, so no mask, however wrong, hides a tall thing.
"""

import cv2
import numpy as np

from ..geometry import DISPARITY_NOISE_PX
from ..results import Array, Held, Rig, Rock, Surface, to_host
from ..settings import RockSettings
from . import patches
from .decoding import Detections
from .humps import Overlaps, find_humps
from .patches import BEARING, COLUMN, GROUND, HEIGHT, RANGE, ROW

FOOT_M = 0.04  # a patch starts this far above the ground, clear of ripples and noise
SAME_ROCK_PX = 0.75  # the greatest step in disparity within one
FINEST_FOCAL_PX = 600  # beyond it, every second point is enough
RIM = np.ones((5, 5), np.uint8)  # matching smears a rock this far beyond its mask
DEPTH_IN_WIDTHS = 0.7  # how far from its median range a point may lie on a detected rock
TRUSTED_SCORE = 0.7  # from which a detection is one rock, whatever dips lie in it or beside it
SMEAR_SHARE = 0.05  # of a detection's area
SPECK_RATIO = 25  # of the areas of two boxes
MIN_STEEPNESS = 0.1  # height over extent; a flatter patch is a swell of the ground
ON_IT = 0.6, 0.3  # in a rock's widths from its middle: for any patch, and a detection with a foot


def find_rocks(
    detections: Detections | None,
    disparity: Held,
    surface: Surface,
    rig: Rig,
    settings: RockSettings,
) -> tuple[list[Rock], Array]:
    """Nearest first, and samples of the view in which each has its place in that list, from 1."""
    step = 2 if rig.focal_px / surface.stride > FINEST_FOCAL_PX else 1
    stride = step * surface.stride
    _, heights, sure = seen = tuple(
        _sampled(array, step) for array in (surface.points, surface.height_m, surface.sure)
    )
    foot_m = min(FOOT_M, settings.min_height_m / 2)
    raised = sure & (heights > foot_m)
    sampled, tolerance_px = _sampled(disparity, stride), SAME_ROCK_PX * max(stride / 2, 1)
    humps = find_humps(raised, heights, sampled, tolerance_px, settings.min_height_m)
    masks, owners = np.zeros((2, *sure.shape), np.uint16)
    extents, scores = patches.unmeasured(1), np.zeros(1)
    if detections:
        cv2.resize(detections.ids, sure.shape[::-1], masks, 0, 0, cv2.INTER_NEAREST_EXACT)
        extents, owners = _measure_detections(detections, masks, seen, rig, foot_m)
        scores = np.append(0, detections.scores)
    first, overlaps = len(extents), Overlaps(humps, owners, len(extents))
    extents[overlaps.groups() & (scores < TRUSTED_SCORE)] = patches.unmeasured(1)
    kept = _tall(extents, settings)
    ids = patches.keep(kept, masks, owners, raised)
    sizes, holders = overlaps.remains(kept)
    rest = sizes >= patches.MIN_POINTS
    count, touched = first + int(rest.sum()), np.append(np.zeros(first, int), holders[rest])
    extents = np.vstack([extents, patches.unmeasured(count - first)])
    patches.measure(humps, owners, rest * (first - 1 + rest.cumsum()), seen, extents, ids)
    patches.find_shoulders(owners, heights, sampled, tolerance_px, extents[:, 1, HEIGHT], touched)
    touched[:first] *= scores < TRUSTED_SCORE
    scores = np.append(scores, np.zeros(count - first))
    listed, places = _join(extents, scores, touched, ids, first, settings)
    whole = np.bincount(places, minlength=1)[places] > 1  # of several patches, with rims between
    samples = patches.paint(ids, owners, places, whole)
    return _rocks(extents[listed], scores[listed], stride), samples


def _sampled(array: Held, step: int) -> Array:
    """Contiguous for every rig: another layout would have the kernels compiled again."""
    return np.ascontiguousarray(to_host(array[::step, ::step]))


def _join(
    extents: Array, scores: Array, touched: Array, ids: Array, first: int, settings: RockSettings
) -> tuple[Array, Array]:
    """The patches to list, each grown by those that are more of it, and every patch's place.

    Those before `first` are detections.
    """
    found = np.flatnonzero(_tall(extents, settings))
    _, _, width_m, height_m, depth_m = _place(extents[found])
    found = found[(found < first) | (height_m >= MIN_STEEPNESS * np.maximum(width_m, depth_m))]
    while (onward := touched[touched]).any():
        touched = np.where(onward, onward, touched)
    rests, found = found[touched[found] > 0], found[touched[found] == 0]
    areas = np.bincount(ids[::2, ::2].ravel(), minlength=len(extents))
    parts = rests[(rests < first) | (areas[rests] > SMEAR_SHARE * areas[touched[rests]])]
    np.minimum.at(extents[:, 0], touched[parts], extents[parts, 0])
    np.maximum.at(extents[:, 1], touched[parts], extents[parts, 1])
    hosts = found[_hosts(extents[found], found < first)]
    for values in (extents[:, 1, HEIGHT], scores):
        np.maximum.at(values, touched[rests], values[rests])
        np.maximum.at(values, hosts, values[found])
    listed = np.unique(hosts)
    listed = listed[np.argsort(np.hypot(*_place(extents[listed])[:2]), kind="stable")]
    places = np.zeros(len(extents), np.uint16)
    places[listed] = np.arange(1, len(listed) + 1)
    places[found] = places[hosts]
    places[parts] = places[touched[parts]]
    return listed, places


def _measure_detections(
    detections: Detections, masks: Array, seen: tuple[Array, ...], rig: Rig, foot_m: float
) -> tuple[Array, Array]:
    """Their extents, and the pixels that each claims: not what a loose mask shows behind it."""
    ranges_m = patches.median_ranges_m(masks, len(detections.scores), seen[0])
    widths_m = np.append(0, detections.boxes_px[:, 2]) * ranges_m / rig.focal_px
    noise_m = DISPARITY_NOISE_PX * ranges_m**2 / (rig.focal_px * rig.baseline_m)
    limits_m = ranges_m[:, None] + np.outer(DEPTH_IN_WIDTHS * widths_m + 2 * noise_m, (-1, 1))
    extents, owners = patches.unmeasured(len(ranges_m)), cv2.dilate(masks, RIM)
    rims_m = len(RIM) // 2 * rig.width / masks.shape[1] * ranges_m / rig.focal_px
    patches.claim(masks, owners, limits_m, rims_m, foot_m, seen, extents)
    # On a crater's wall the fitted ground passes over a rock's foot. A pit has no top above it.
    lowest_m, top_m = extents[..., HEIGHT].T
    top_m -= np.where(top_m > foot_m, np.minimum(lowest_m + foot_m + rims_m, 0), 0)
    return extents, owners


def _tall(extents: Array, settings: RockSettings) -> Array:
    return np.isfinite(extents).all(axis=(1, 2)) & (extents[:, 1, HEIGHT] >= settings.min_height_m)


def _place(extents: Array) -> tuple[Array, Array, Array, Array, Array]:
    """The x and y of each patch's middle, its width, its height and its depth, in metres."""
    (from_rad, to_rad), (near_m, far_m) = extents[..., BEARING].T, extents[..., RANGE].T
    range_m, bearing = (near_m + far_m) / 2, (from_rad + to_rad) / 2
    width_m = 2 * range_m * np.tan(np.minimum(to_rad - from_rad, 3) / 2)
    range_m = np.maximum(range_m, np.minimum(near_m + width_m / 2, far_m))  # its back is hidden
    x, y = range_m * np.cos(bearing), range_m * np.sin(bearing)
    return x, y, width_m, extents[:, 1, HEIGHT], far_m - near_m


def _hosts(extents: Array, detected: Array) -> Array:
    """A fold can cut a facet off, and an outline can smear. Either lies on a larger rock."""
    x, y, width_m, height_m, _ = _place(extents)
    corners = extents[..., [COLUMN, ROW]]
    middles, sides = corners.mean(axis=1).T, (corners[:, 1] - corners[:, 0] + 1).T
    # Rows are the patches in question, and columns those that they may lie on.
    standing = detected & (extents[:, 0, HEIGHT] < FOOT_M)
    reach_m = np.take(ON_IT, standing[:, None] & detected) * width_m
    on_it = np.hypot(x - x[:, None], y - y[:, None]) < reach_m
    speck = (sides.prod(axis=0) > SPECK_RATIO * sides.prod(axis=0)[:, None]) & ~detected[:, None]
    for middle, side in zip(middles, sides, strict=True):
        speck &= np.abs(middle - middle[:, None]) <= side / 2
    lies = (on_it | speck) & (width_m > width_m[:, None]) & (height_m >= 0.8 * height_m[:, None])
    hosts = np.arange(len(x))
    for patch in np.argsort(-width_m):  # so that a host has found its own by then
        if lies[patch].any():
            hosts[patch] = hosts[np.argmax(lies[patch] * width_m)]
    return hosts


def _rocks(extents: Array, scores: Array, stride: int) -> list[Rock]:
    x, y, width_m, height_m, _ = _place(extents)
    first, last = np.moveaxis(stride * extents[..., [COLUMN, ROW]].astype(int), 1, 0)
    positions = np.column_stack([x, y, extents[..., GROUND].mean(axis=1)])
    columns = positions, width_m, height_m, np.hstack([first, last - first + 1]), scores
    return [
        Rock(tuple(position), width, height, tuple(box), score=score)
        for position, width, height, box, score in zip(*(c.tolist() for c in columns), strict=True)
    ]
