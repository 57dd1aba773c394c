"""Dropping patches of disparity that chance could have made, once `find_regions` has run."""

import triton.language as tl

from ..layout import COARSER, NO_DISPARITY
from ..rules import PROBE_PX, SHARP_CHANCE, TYPICAL_WEIGHT
from .launch import Lanes, Pointer, inline, kernel
from .pixels import NO_MATCH, SPECKLE, SUPPORT, byte, pixel, read
from .regions import LEFT, LOST, PROBES, RIGHT, WEIGHT, region_of


@inline
def _probe(
    runs: Pointer, run_of: Pointer, disparity: Pointer, x: Lanes, wanted: Lanes,
    width: int, speckle_px: int, again: int,
) -> tuple[Lanes, Lanes]:  # fmt: skip
    """Whether column x is in the image, and whether it then lacks a match.

    `again` counts only what has changed: the matches that the first judging erased.
    """
    made = wanted & (x >= 0) & (x < width)
    _, area = region_of(runs, tl.load(run_of + x, made, -1))
    erased = (area >= speckle_px) & (tl.load(disparity + x, made, 0) == NO_DISPARITY)
    first = made & (again == 0)
    return first.to(tl.int32), ((first & (area < speckle_px)) | erased).to(tl.int32)


@kernel
def weigh_patches(
    run_of: Pointer, runs: Pointer, features: Pointer, confidence: Pointer, disparity: Pointer,
    speckle_px: int, enough: int, again: int,
    height: int, width: int, pitch: int, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    y, x, inside = pixel(height, width, SIZE)
    at, row, matches = y * pitch + x, run_of + y * pitch, disparity + y * pitch
    run = tl.load(run_of + at, inside, -1)
    region, area = region_of(runs, run)
    doubted = (area >= speckle_px) & (area < enough)
    if again == 0:
        sharp = byte(tl.load(features + at, doubted, 0), SUPPORT) < COARSER
        weight = read(confidence + at) - tl.where(sharp, SHARP_CHANCE, 0)
        tl.atomic_add(region + WEIGHT, weight, doubted, sem="relaxed")

    opens = doubted & (tl.load(run_of + at - 1) != run)
    left = tl.load(region + LEFT, opens, 0) - PROBE_PX
    right = tl.load(region + RIGHT, opens, 0) - 1 + PROBE_PX
    made_left, lost_left = _probe(runs, row, matches, left, opens, width, speckle_px, again)
    made_right, lost_right = _probe(runs, row, matches, right, opens, width, speckle_px, again)
    tl.atomic_add(region + PROBES, made_left + made_right, opens, sem="relaxed")
    tl.atomic_add(region + LOST, lost_left + lost_right, opens, sem="relaxed")


@kernel
def erase_patches(
    run_of: Pointer, runs: Pointer, disparity: Pointer, confidence: Pointer, reason: Pointer,
    speckle_px: int, enough: int, island_factor: int,
    height: int, width: int, pitch: int, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    y, x, inside = pixel(height, width, SIZE)
    at = y * pitch + x
    region, area = region_of(runs, tl.load(run_of + at, inside, -1))
    doubted = (area > 0) & (area < enough)
    probes = tl.maximum(tl.load(region + PROBES, doubted, 0), 1)
    lost = 16 * tl.load(region + LOST, doubted, 0) // probes
    needed = (32768 + island_factor * lost * lost * lost * lost).to(tl.int64)
    weight = tl.load(region + WEIGHT, doubted, 0).to(tl.int64)
    light = weight * 65536 < needed * speckle_px * TYPICAL_WEIGHT
    erased = doubted & ((area < speckle_px) | light)
    by_luck = tl.load(confidence + at, erased, 0) <= SHARP_CHANCE
    tl.store(disparity + at, NO_DISPARITY, erased)
    tl.store(reason + at, tl.where(by_luck, NO_MATCH, SPECKLE), erased)
