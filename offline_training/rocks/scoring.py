"""Rock IoU, and COCO's measures of the boxes."""

import contextlib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mars_terrain_perception.images import to_grey8
from mars_terrain_perception.results import NO_LABEL, Array
from mars_terrain_perception.rocks.decoding import Detections
from mars_terrain_perception.rocks.detector import MIN_SCORE, RockDetector

from ..common.evaluation import confusions, interval, iou, resampled
from ..datasets.rocks import UNSURE, RockFrame

MAX_ROCKS = 1000  # scored in one image, where COCO's own limit is 100
PICTURED = 16


def _kept(found: Detections, min_score: float) -> Array:
    ids = found.image_ids()
    return ids * (ids <= np.sum(found.scores >= min_score))


def _coco(boxes: Sequence[Array], scores: Sequence[Array]) -> COCO:
    rocks = [
        {"image_id": image, "bbox": box.tolist(), "area": box[2] * box[3], "score": merit}
        for image, own in enumerate(zip(boxes, scores, strict=True))
        for box, merit in zip(*own, strict=True)
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(boxes))],
        "categories": [{"id": 1}],
        "annotations": [
            {"id": number, "category_id": 1, "iscrowd": 0, **rock}
            for number, rock in enumerate(rocks, 1)
        ],
    }
    coco.createIndex()
    return coco


def _box_scores(
    frames: Sequence[RockFrame], found: Sequence[Detections], min_score: float
) -> dict[str, float]:
    truth = [np.hstack([b[:, :2], b[:, 2:] - b[:, :2]]) for b in (f.boxes for f in frames)]
    with contextlib.redirect_stdout(io.StringIO()):
        said = _coco([own.boxes_px for own in found], [own.scores for own in found])
        coco = COCOeval(_coco(truth, [np.ones(len(boxes)) for boxes in truth]), said, "bbox")
        coco.params.maxDets, coco.params.areaRng = [MAX_ROCKS], coco.params.areaRng[:1]
        coco.evaluate()
        coco.accumulate()
    by_overlap = coco.eval["precision"].clip(0).reshape(10, -1).mean(1)
    hits = [
        match > 0
        for image in filter(None, coco.evalImgs)
        for match, merit in zip(image["dtMatches"][0], image["dtScores"], strict=True)
        if merit >= min_score
    ]
    return {
        "ap": by_overlap.mean(),
        "ap50": by_overlap[0],
        "ap75": by_overlap[5],
        "precision": sum(hits) / max(len(hits), 1),
        "recall": sum(hits) / max(sum(map(len, truth)), 1),
    }


def score(
    frames: Sequence[RockFrame], found: Sequence[Detections], min_score: float = MIN_SCORE
) -> dict[str, Any]:
    """In percent. AP ranks all that was found; the others count those of at least `min_score`."""
    by_frame = np.concatenate(
        [
            confusions(
                (_kept(own, min_score) > 0)[None],
                np.where((frame.ids == UNSURE) & ~frame.mask, NO_LABEL, frame.mask)[None],
                2,
            )
            for frame, own in zip(frames, found, strict=True)
        ]
    )
    scenes, each = [frame.scene for frame in frames], iou(by_frame)[:, 1]
    percents = {
        "iou": iou(by_frame.sum(0))[1],
        "mean_image_iou": np.nansum(each) / max(np.isfinite(each).sum(), 1),
        **{name: 100 * value for name, value in _box_scores(frames, found, min_score).items()},
    }
    return {
        **{name: round(float(value), 2) for name, value in percents.items()},
        "iou_interval": interval(iou(resampled(by_frame, scenes))[:, 1]),
        "frames": len(frames),
        "scenes": len(set(scenes)),
        "rocks": sum(len(frame.boxes) for frame in frames),
    }


def evaluate(bundle: Path | str, frames: Sequence[RockFrame], min_score: float) -> dict[str, Any]:
    """Through the runtime's own code."""
    detector = RockDetector(bundle, device="cpu")
    return score(frames, [detector.detect(frame.image, 0) for frame in frames], min_score)


def contact_sheet(frames: Sequence[RockFrame], found: Sequence[Detections]) -> Array:
    """BGR: a row of the labels, over a row of what was found."""
    colours, columns = np.random.default_rng(0).integers(0, 256, (UNSURE + 1, 3)), []
    for frame, own in list(zip(frames, found, strict=True))[:PICTURED]:
        grey = to_grey8(frame.image)[..., None]
        both = [
            np.where(ids[..., None] > 0, grey / 2 + colours[ids] / 2, grey).astype(np.uint8)
            for ids in (frame.ids, _kept(own, MIN_SCORE))
        ]
        columns.append(cv2.resize(np.vstack(both), (256, 384), interpolation=cv2.INTER_AREA))
    return np.hstack(columns)
