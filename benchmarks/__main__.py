"""`python -m benchmarks [PART...]` prints the tables of docs/benchmarks.md."""

import os
import sys

import cv2

from mars_terrain_perception.jit import available_cores

from . import (
    accuracy,
    gpu,
    interfaces,
    labels,
    replay,
    rocks,
    semantics,
    small_things,
    speed,
    topics,
    traverse,
)
from .data import DATA
from .plot import hardware

PARTS = {
    "speed": speed.matcher,
    "growth": speed.growth,
    "pipeline": speed.pipeline,
    "map": speed.map_and_plan,
    "interfaces": interfaces.everything,
    "accuracy": accuracy.against_sgbm,
    "real": accuracy.real_pairs,
    "labels": labels.perseverance,
    "rocks": rocks.in_simulation,
    "semantics": semantics.paper_claim,
    "small": small_things.against_full_search,
    "traverse": traverse.closed_loop,
    "replay": replay.bags,
    "latency": topics.latency,
    "soak": topics.soak,
    "gpu": gpu.check_and_time,
}
ON_REQUEST = ("latency", "soak", "gpu")  # they need ROS, or a GPU
ON_REAL_IMAGES = ("pipeline", "accuracy", "real", "labels", "small")

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"unknown part {sorted(unknown)}; known: {', '.join(PARTS)}")
    if sys.argv[1:] != ["gpu"]:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the other parts are the CPU's, so run gpu alone
    cv2.setNumThreads(available_cores())
    print(hardware())
    for part in sys.argv[1:] or [part for part in PARTS if part not in ON_REQUEST]:
        if part in ON_REAL_IMAGES and not DATA.is_dir():
            print(f"\nSkipped {part}: it needs the real images, and there are none in {DATA}")
        else:
            PARTS[part]()
