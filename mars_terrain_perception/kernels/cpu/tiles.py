"""Matching one level, tile by tile. A tile's volumes stay in the core's own cache."""

from typing import NamedTuple

from ...jit import kernel
from ...results import Array
from ..layout import APRON, LANES, TILE, Level, Tuning
from .aggregation import aggregate
from .candidates import list_candidates, vote_from_coarser
from .cost import match_costs, pool
from .penalties import fill_guide
from .scout import scout
from .selection import select, select_nothing
from .simd import claim


class Scratch(NamedTuple):
    """Working memory. The first index is the thread."""

    volumes: Array  # uint8 [thread, 3, bytes]
    guide: Array  # uint8 [thread, square, LANES, LANES]
    vectors: Array  # uint8 [thread, one for each candidate and one more, LANES]
    lists: Array  # int32 [thread, 2, disparities]
    masks: Array  # int64 [thread, 3, LANES]


@kernel
def match_tiles(
    queue: Array,
    thread: int,
    level: Level,
    coarser: Level,
    classes: Array,
    tuning: Tuning,
    scratch: Scratch,
) -> None:
    costs, down, across = (
        scratch.volumes[thread, 0],
        scratch.volumes[thread, 1],
        scratch.volumes[thread, 2],
    )
    guide, vectors = scratch.guide[thread], scratch.vectors[thread]
    votes, listed = scratch.lists[thread, 0], scratch.lists[thread, 1]
    columns = (level.width + TILE - 1) // TILE
    while True:
        task = claim(queue)
        if task // columns * TILE >= level.height:
            return
        top, left = task // columns * TILE - APRON, task % columns * TILE - APRON
        for index in range(level.highest - level.lowest + 1):
            votes[index] = tuning.coarsest
        if not tuning.coarsest:
            vote_from_coarser(level, coarser, top, left, votes)
        for attempt in range(2):
            count = list_candidates(level, votes, listed)
            candidates, pitch = (
                listed[:count],
                (count | 1) * LANES,
            )  # odd, to spread over cache sets
            if count:
                fill_guide(level, top, left, classes, tuning, guide)
                match_costs(level, top, left, candidates, tuning, down, pitch)
                pool(down, costs, count, pitch, guide)
                aggregate(costs, down, across, count, pitch, guide, vectors)
                select(level, top, left, candidates, (costs, down, across), pitch, tuning, vectors)
            else:
                select_nothing(level, top, left)
            if (
                attempt
                or tuning.coarsest
                or not scout(level, top, left, votes, scratch.masks[thread], vectors)
            ):
                break
