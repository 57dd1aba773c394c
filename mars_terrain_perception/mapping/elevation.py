"""A level map that rolls with the camera and remembers what it has seen.

Hazards are measured in each frame, against that frame's own ground, and only then fused. A jump
or a drift in the pose's height can so never become a step.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ..kernels.layout import Layer, Reason
from ..results import (
    LETHAL,
    MAX_GRADED_COST,
    NO_LABEL,
    UNKNOWN,
    Array,
    CostMap,
    Grid,
    Match,
    Prompt,
    Rig,
    to_host,
)
from . import fusion

BLIND_DENSITY = 0.02  # even black pixels then count as blocked
BLOCKS = (64, 48)  # across and down the image
NEAR_OBJECT_BLOCKS = (11, 5)  # down and across: the least that something too near to match covers
FORBIDDING_SHARE = 0.5  # of a cell, for a lethal prompt


class ElevationMap:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._layers = np.full((Layer.COUNT, grid.cells, grid.cells), np.nan, np.float32)
        self._prompts: Sequence[Prompt] = []  # each has a further layer: its share of a cell

    def follow(self, prompts: Sequence[Prompt], classes: Sequence[str]) -> None:
        """Price the map by these prompts. What was measured is not touched.

        A new prompt has not seen the ground that is out of view. It starts from an earlier
        prompt for the same terrain, or else from the cells that were labelled as that terrain.
        """
        if prompts == self._prompts:
            return
        measured, shares = self._layers[: Layer.COUNT], self._layers[Layer.COUNT :]
        by_terrain = {name: measured[Layer.LABEL] == label for label, name in enumerate(classes)}
        by_terrain |= {old.terrain: share for old, share in zip(self._prompts, shares, strict=True)}
        by_term = {old.term: share for old, share in zip(self._prompts, shares, strict=True)}
        nothing = np.zeros_like(measured[Layer.LABEL])
        kept = [by_term.get(new.term, by_terrain.get(new.terrain, nothing)) for new in prompts]
        self._layers, self._prompts = np.stack([*measured, *kept]), prompts

    def advance(self, grid: Grid, elapsed_s: float) -> None:
        """Roll to a window on the same lattice. What falls off the edge is lost."""
        shifts = np.rint(np.subtract(grid.centre_m, self._grid.centre_m) / grid.cell_m)
        columns, rows = shifts.clip(-grid.cells, grid.cells).astype(int)
        if columns or rows:
            kept = [
                slice(max(s, 0), grid.cells + min(s, 0)) for s in (rows, columns, -rows, -columns)
            ]
            rolled = np.full_like(self._layers, np.nan)
            rolled[:, kept[2], kept[3]] = self._layers[:, kept[0], kept[1]]
            self._layers = rolled
        self._grid = grid
        self._layers[Layer.AGE] += max(elapsed_s, 1e-6)

    def fuse(self, view: Array, window: tuple[slice, slice]) -> None:
        """`view` is one frame's layers within `window`. Old heights shift to agree with it."""
        offsets = (view[Layer.HEIGHT] - self._layers[Layer.HEIGHT][window]).ravel()[::7]
        if (offsets := offsets[np.isfinite(offsets)]).size >= 20:
            self._layers[Layer.HEIGHT] += np.median(offsets)
        seen = np.isfinite(view[Layer.SEVERITY]).astype(np.uint8)
        part = np.ascontiguousarray(self._layers[:, window[0], window[1]])
        fusion.fuse(part, view, cv2.erode(seen, np.ones((3, 3)), borderValue=(0,)))
        self._layers[:, window[0], window[1]] = part

    def forget_blocked(
        self, match: Match, rig: Rig, map_from_camera: Array, range_m: float, body: Array | None
    ) -> None:
        """A large part of the view that does not match may be something too near to measure."""
        failed = to_host(match.held[2][::4, ::4]) > Reason.OUT_OF_VIEW.value
        failed |= match.density < BLIND_DENSITY
        if body is not None:
            failed &= ~body[::4, ::4]
        shares = cv2.resize(
            failed.view(np.uint8) * np.uint8(255), BLOCKS, interpolation=cv2.INTER_AREA
        )
        blocked = cv2.morphologyEx(
            (shares > 200).view(np.uint8),
            cv2.MORPH_OPEN,
            np.ones(NEAR_OBJECT_BLOCKS),
            borderValue=(0,),
        )
        if not blocked.any():
            return
        camera_from_middle = np.linalg.inv(map_from_camera)[:3]
        camera_from_middle[:, 3] += camera_from_middle[:, :2] @ self._grid.centre_m
        shrink = np.diag([BLOCKS[0] / rig.width, BLOCKS[1] / rig.height, 1])
        projection = shrink @ np.linalg.inv(rig.ray_from_pixel) @ camera_from_middle
        fusion.forget_blocked(self._layers, self._grid.cell_m, projection, blocked, range_m)

    def cost_map(self) -> CostMap:
        layers = self._layers.copy()
        severity = np.maximum(layers[Layer.SEVERITY], layers[Layer.CLASS_COST])
        for prompt, share in zip(self._prompts, layers[Layer.COUNT :], strict=True):
            forbidden = (prompt.cost >= 1) & (share >= FORBIDDING_SHARE)
            severity = np.maximum(severity, np.maximum(prompt.cost * share, forbidden))
        cost = cv2.convertScaleAbs(np.minimum(severity, 1), alpha=MAX_GRADED_COST)
        cost[severity >= 1], cost[np.isnan(severity)] = LETHAL, UNKNOWN
        return CostMap(
            cost,
            self._grid,
            height_m=layers[Layer.HEIGHT],
            variance_m2=layers[Layer.VARIANCE],
            labels=cv2.patchNaNs(layers[Layer.LABEL], NO_LABEL).astype(np.uint8),
            age_s=layers[Layer.AGE],
        )
