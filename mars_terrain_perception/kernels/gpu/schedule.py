"""A match's plan as buffers and launches, which a GPU replays as one CUDA graph."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import triton

from ...results import Array
from ..layout import (
    LANES,
    MAX_CANDIDATES,
    NO_DISPARITY,
    PAD_X,
    PAD_Y,
    TILE,
    UNSEEN,
    Extent,
    Step,
    Tuning,
)
from ..rules import BEYOND_DOUBT, BLOCKS, GRID, SAME_PATCH
from .aggregation import aggregate
from .candidates import propose, reconsider
from .census import describe
from .cost import match_costs, pool
from .drift import sample_row_offsets, take_median
from .launch import INTERPRETED, WARP, Launch, block
from .pixels import TAG, over_pixels
from .pyramid import copy_in, halve, keep_detail
from .refinement import bequeath, finish
from .regions import COLUMNS, find_regions
from .scout import scout
from .selection import select
from .speckles import erase_patches, weigh_patches
from .validation import claim_right_pixels, validate
from .volumes import VOLUMES

Fields = dict[str, Any]
TILES_PER_MULTIPROCESSOR = 4  # in a batch: enough to fill the GPU, in up to 5 MiB each
SCOUTS = 2 * BLOCKS**2


def _padded(extent: Extent, value: int, dtype: Any, device: torch.device, layers: int = 1) -> Any:
    """A view that starts at the first layer's pixel (0, 0). Each layer has padding all round."""
    return torch.full((layers, *extent.padded), value, dtype=dtype, device=device)[
        :, PAD_Y:, PAD_X:
    ]


def _tiles(extent: Extent) -> int:
    return triton.cdiv(extent.height, TILE) * triton.cdiv(extent.width, TILE)


def _level_fields(extent: Extent, tuning: Tuning, device: torch.device) -> Fields:
    rows, pitch = extent.padded
    span = extent.highest - extent.lowest + 1
    return {
        **extent._asdict(),
        **{name: int(value) for name, value in tuning._asdict().items()},
        "pitch": pitch,
        "plane": rows * pitch,
        "capacity": triton.cdiv(min(span, MAX_CANDIDATES), 8),
        "BINS": max(triton.next_power_of_2(span), 512),
        "tolerance": SAME_PATCH,
        "enough": BEYOND_DOUBT * tuning.speckle_px,
        "images": _padded(extent, 0, torch.uint8, device, 4),
        "means": _padded(extent, 0, torch.int16, device, 2),
        "features": _padded(extent, UNSEEN << TAG, torch.int64, device, 2),
        "row_offset": torch.zeros(1, dtype=torch.int32, device=device),
        **{
            n: _padded(extent, NO_DISPARITY, torch.int16, device) for n in ("disparity", "heritage")
        },
        **{n: _padded(extent, -1, torch.int32, device) for n in ("claims", "run_of")},
        **{
            name: _padded(extent, 0, torch.uint8, device)
            for name in ("cost", "evidence", "confidence", "reason")
        },
    }


class Schedule:
    """Called as a `Matching`."""

    def __init__(
        self,
        plan: Sequence[tuple[Step, int]],
        extents: Sequence[Extent],
        tunings: Sequence[Tuning],
        classes: Array,
        device: torch.device,
    ) -> None:
        def zeros(dtype: Any, *shape: int) -> torch.Tensor:
            return torch.zeros(shape, dtype=dtype, device=device)

        self._extents, on_gpu = extents, device.type == "cuda"
        self._cores = (
            torch.cuda.get_device_properties(device).multi_processor_count if on_gpu else 2
        )
        self._slots = slots = min(_tiles(extents[0]), TILES_PER_MULTIPROCESSOR * self._cores)
        levels = [_level_fields(*pair, device) for pair in zip(extents, tunings, strict=True)]
        finest, shape = levels[0], extents[0][:2]
        self._sources = zeros(torch.uint8, 4 if tunings[0].labelled else 2, *shape)
        self._outputs = zeros(torch.float32, *shape), *zeros(torch.uint8, 2, *shape)
        self._row_offset = finest["row_offset"]
        shared = {
            "runs": zeros(torch.int32, shape[0] * shape[1], COLUMNS),
            "row_counts": zeros(torch.int32, shape[0], 2),
            **dict(
                zip(("disparity_px", "confidence_out", "reason_out"), self._outputs, strict=True)
            ),
            "sources": self._sources,
            "classes": torch.from_numpy(classes).to(device),
            "class_count": len(classes) - 1,
            "brightness": zeros(torch.int64, 2, 2),
            "offsets": zeros(torch.int32, GRID * GRID),
            "votes": zeros(torch.int32, slots, finest["BINS"]),
            "candidates": zeros(torch.int32, slots, MAX_CANDIDATES + 1),
            "counts": zeros(torch.int32, slots),
            "winners": zeros(torch.int32, slots, SCOUTS),
            "ballots": zeros(torch.uint8, slots, SCOUTS, finest["BINS"]),
            "guides": zeros(torch.int32, slots, LANES, LANES),
            "volumes": zeros(torch.int64, slots, VOLUMES, finest["capacity"], LANES, LANES),
        }
        self._levels = [
            {
                **shared,
                **level,
                **{f"finer_{k}": v for k, v in levels[max(index - 1, 0)].items()},
                **{f"coarser_{k}": v for k, v in levels[min(index + 1, len(levels) - 1)].items()},
                "level": index,
            }
            for index, level in enumerate(levels)
        ]
        self.launches = [launch for step, index in plan for launch in self._launches(step, index)]
        self.replay: Callable[[], None] = self._launch_all
        if on_gpu:
            self._launch_all()  # compiles, which a capture cannot
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self._launch_all()
            self.replay = graph.replay

    def __call__(self, sources: tuple[torch.Tensor, ...]) -> tuple[Any, Any, Any, int]:
        torch.stack(sources, out=self._sources)
        self.replay()
        disparity, confidence, reason = (output.clone() for output in self._outputs)
        return disparity, confidence, reason, int(self._row_offset)

    def _launch_all(self) -> None:
        for launch in self.launches:
            launch()

    def _launches(self, step: Step, index: int) -> Sequence[Callable[[], object]]:
        level = self._levels[index]
        match step:
            case Step.PYRAMID:
                return self._pyramid()
            case Step.DESCRIBE:
                return [over_pixels(describe, level, 2)]
            case Step.ROW_OFFSET:
                samples = Launch(sample_row_offsets, (GRID * GRID,), level)
                return [samples, Launch(take_median, (1,), level, 8)]
            case Step.BEQUEATH:
                return [over_pixels(bequeath, level)]
            case Step.MATCH:
                tiles = _tiles(self._extents[index])
                return [
                    launch
                    for first in range(0, tiles, self._slots)
                    for launch in self._batch(
                        level | {"first_tile": first}, min(self._slots, tiles - first)
                    )
                ]
            case Step.VALIDATE:
                return [over_pixels(claim_right_pixels, level), over_pixels(validate, level)]
            case Step.SPECKLES:
                judging = [
                    over_pixels(kernel, level | {"again": again})
                    for again in (0, 1)
                    for kernel in (weigh_patches, erase_patches)
                ]
                return [*find_regions(level), *judging]
            case Step.FINISH:
                return [over_pixels(finish, level)]

    def _pyramid(self) -> list[Callable[[], object]]:
        finest, layers, margins = self._levels[0], len(self._sources), (PAD_Y, PAD_X)
        launches = [finest["brightness"].zero_, over_pixels(copy_in, finest, layers, margins)]
        for level in self._levels[1:]:
            launches.append(over_pixels(halve, level, layers, margins))
            launches.append(over_pixels(keep_detail, level, 2, margins))
        return launches

    def _batch(self, level: Fields, tiles: int) -> list[Launch]:
        size, warps = block(128), level["BINS"] // 512
        pixels, whole = level | {"SIZE": size}, (LANES * LANES // size, tiles)
        # Few tiles need more programs each, to fill the GPU.
        programs = 1 if INTERPRETED else min(max(64 * self._cores // tiles, 32), 128)
        matching = [
            Launch(match_costs, whole, pixels),
            Launch(pool, whole, pixels),
            Launch(aggregate, (programs, tiles), level | {"SIZE": block(WARP)}, 1),
            Launch(select, (triton.cdiv(TILE * LANES, size), tiles), pixels),
        ]
        launches = [Launch(propose, (tiles,), level, 4 * warps), *matching]
        if not level["coarsest"]:
            launches.append(Launch(scout, (SCOUTS, tiles), level, warps))
            launches += [Launch(reconsider, (tiles,), level, 4 * warps), *matching]
        return launches
