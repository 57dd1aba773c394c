"""`rocks`: each image's rocks, as a map of instance ids and a list."""

import json
from argparse import Namespace
from functools import partial
from pathlib import Path

from ..camera.folders import name_outputs
from ..export.staging import write_image
from ..rocks import Detections, RockDetector
from .images import for_each_image
from .options import read_settings

FORMAT_VERSION = 1


def main(options: Namespace) -> None:
    settings = read_settings(options)
    sources = name_outputs(options.images, options.out, ".png")
    detector = RockDetector(settings.rocks.model, settings.threads, settings.device)
    detect = partial(detector.detect, min_score=settings.rocks.min_score)
    counts = for_each_image(sources, options.out, settings.threads, detect, _write)
    print(f"Wrote {len(sources)} to {options.out}: {sum(counts)} rocks")


def _write(path: Path, found: Detections) -> int:
    write_image(path, found.image_ids())
    boxes, scores = found.boxes_px.astype(float).round(1), found.scores.astype(float).round(3)
    rocks = [
        {"id": index, "box_px": box, "score": score}
        for index, (box, score) in enumerate(zip(boxes.tolist(), scores.tolist(), strict=True), 1)
    ]
    content = {"format_version": FORMAT_VERSION, "size_px": found.size_px, "rocks": rocks}
    path.with_suffix(".json").write_text(json.dumps(content) + "\n")
    return len(rocks)
