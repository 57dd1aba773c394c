"""The detector's masks, right and wrong, joined with what stereo measures."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from benchmarks import rocks as benchmark
from mars_terrain_perception import Pipeline, load_settings
from mars_terrain_perception.rocks import Detections
from mars_terrain_perception.rocks.humps import find_humps
from mars_terrain_perception.simulation import Mount, navcam, photograph
from mars_terrain_perception.simulation.rocks import make_rock

ROCKS = [(3.5, 1.0, 0.5, 0.3), (4.6, -0.9, 0.6, 0.35), (4.7, -0.4, 0.5, 0.25)]  # the last two touch


@pytest.fixture(scope="module")
def three(flat):
    random = np.random.default_rng(0)
    rocks = [make_rock((x, y, 0), *size, i, random) for i, (x, y, *size) in enumerate(ROCKS, 1)]
    return photograph(flat.with_objects(*rocks), navcam(640, 480), Mount(pitch_deg=25))


@pytest.fixture(scope="module")
def with_masks(three):
    pipeline = Pipeline(load_settings(changes={"rocks.detector": False}))

    def process(ids, score=0.75):
        count = int(ids.max())
        boxes = [cv2.boundingRect((ids == i).view(np.uint8)) for i in range(1, count + 1)]
        boxes, scores = np.reshape(boxes, (-1, 4)), np.full(count, score)
        found = Detections(ids.astype(np.uint16), boxes, scores, ids.shape[::-1])
        pipeline.detector = SimpleNamespace(detect=lambda *_: found)
        return pipeline.process(three.frame)

    return process


def test_masks_part_rocks_that_touch_and_outline_each(with_masks, three):
    assert len(with_masks(0 * three.instances).rocks) == 2
    result = with_masks(three.instances)
    for place, (rock, (x, y, *size)) in enumerate(zip(result.rocks, ROCKS, strict=True), 1):
        assert rock.position_m == pytest.approx((x, y, 0), abs=0.15)
        assert rock.width_m == pytest.approx(size[0], rel=0.2)
        assert (rock.height_m, rock.score) == (pytest.approx(size[1], abs=0.03), 0.75)
        found, true = result.rock_mask == place, three.instances == place
        assert (found & true).sum() > 0.93 * (found | true).sum()
        assert rock.box_px == pytest.approx(cv2.boundingRect(true.view(np.uint8)), abs=2)


def test_a_rock_that_the_detector_misses_is_listed_with_a_mask(with_masks, three):
    result = with_masks(three.instances.clip(1) - 1)
    assert [rock.score for rock in result.rocks] == [0, 0.75, 0.75]
    assert (result.rock_mask[three.instances == 1] == 1).mean() > 0.8


def test_a_doubtful_mask_over_two_rocks_gives_way_to_their_shapes(with_masks, three):
    ids = np.isin(three.instances, (1, 2)).astype(int)
    result = with_masks(ids, score=0.5)
    assert [rock.score for rock in result.rocks] == [0, 0]
    assert result.rocks[0].width_m == pytest.approx(ROCKS[0][2], rel=0.2)
    assert with_masks(three.instances, score=0.5).rocks[0].score == 0.5


@pytest.mark.parametrize(
    ("heights_cm", "disparity", "expected"),
    [
        ([10, 30, 10, 20, 10], [0] * 5, [1, 1, 1, 2, 2]),  # a dip to half of the lower
        ([10, 30, 15, 20, 10], [0] * 5, [1] * 5),  # to three quarters
        ([10, 30, 6, 10, 5], [0] * 5, [1] * 5),  # within the noise
        ([10, 30, 1, 7, 5], [0] * 5, [1] * 5),  # too low to be a rock of its own
        ([10, 20, 20, 30, 10], [0, 0, 0, 2, 2], [2, 2, 2, 1, 1]),  # one behind the other
        ([10, 20, 0, 30, 10], [0] * 5, [2, 2, 0, 1, 1]),
    ],
)
def test_humps_part_at_deep_dips_and_at_steps(heights_cm, disparity, expected):
    heights_m, disparity = np.float32([heights_cm]) / 100, np.float32([disparity])
    assert find_humps(heights_m > 0, heights_m, disparity, 0.75, 0.08).tolist() == [expected]


def test_a_mask_on_bare_ground_or_the_sky_is_no_rock(with_masks, three):
    ids = three.instances.copy()
    ids[400:440, 300:380], ids[:8, 100:200] = 4, 5
    assert len(with_masks(ids).rocks) == 3


def test_a_mask_of_one_facet_does_not_list_its_rock_twice(with_masks, three):
    ids = three.instances.copy()
    row, column = np.argwhere(ids == 1).mean(axis=0).astype(int)
    ids[row - 6 : row + 6, column - 6 : column + 6] = 4
    assert len(with_masks(ids).rocks) == 3


@pytest.mark.parametrize("blocks", [(1, 1), (3, 4), (12, 16), (30, 40)])
def test_no_masks_however_wrong_hide_a_tall_rock(with_masks, three, blocks):
    ids = np.random.default_rng(0).permutation(np.arange(1, np.prod(blocks) + 1, dtype=np.uint16))
    result = with_masks(cv2.resize(ids.reshape(blocks), (640, 480), interpolation=0))
    heights_m = np.array([0, *(rock.height_m for rock in result.rocks)])
    for instance, (*_, height_m) in enumerate(ROCKS, 1):
        assert heights_m[result.rock_mask[three.instances == instance]].max() > height_m - 0.04


def test_the_shipped_detector_and_stereo_report_a_field_of_rocks(pipeline):
    views = benchmark.views(1000)
    scores = [benchmark.score(view, pipeline.process(view.shot.frame)) for view in views]
    count, reported, _, _, iou, median_cm, *_ = benchmark.summary(scores)
    assert count >= 10
    assert (reported, median_cm < 3, iou > 65) == (100, True, True)
