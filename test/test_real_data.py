import math

import cv2
import numpy as np
import pytest
from support.maps import cells

from benchmarks import accuracy, data
from mars_terrain_perception import Pipeline, StereoMatcher, load_settings, read_pair
from mars_terrain_perception.kernels.cpu import CpuKernels
from mars_terrain_perception.results import LETHAL, UNKNOWN

pytestmark = pytest.mark.data
SOLS = ["0340", "0395", "0709", "0718", "0755", "1110", "1110b", "1280", "1700"]


@pytest.mark.parametrize("sol", SOLS)
def test_rows_align_and_tie_points_agree(sol):
    result = data.navcam_result(sol)
    ties = data.tie_points(result.left, result.right)
    assert np.median(np.abs(ties[:, 1] - ties[:, 3])) < 0.2
    assert data.agreement(result.disparity, ties) >= (0.9 if sol in data.HARDWARE else 0.95)
    assert result.rig.baseline_m == pytest.approx(0.4244, abs=1e-4)
    assert (result.left > 0).mean() > 0.65
    assert result.warnings == ()


def test_sky_and_near_hardware_get_no_disparity_without_labels():
    sky, hardware = [], []
    for sol in SOLS:
        result = data.navcam_result(sol)
        matched = (
            StereoMatcher(result.disparity_range[1]).match(result.left, result.right).reason == 0
        )
        sky.extend(matched[data.sky_mask(sol, result.left)])
        if sol in data.HARDWARE:
            hardware.extend(matched[data.hardware_mask(sol, result.left)])
    assert np.mean(sky) < 0.01
    assert np.mean(hardware) < 0.01


def test_middlebury_beats_sgbm():
    ours, *theirs = np.mean([accuracy.scores(t) for t in data.middlebury().values()], axis=0)
    assert ours < 0.8 * min(theirs)


@pytest.mark.parametrize(
    ("sol", "boulders"),
    [("0395", [(0.85, 0.25)]), ("0755", [(0.65, 0.26), (0.5, 0.33), (0.5, 0.22)])],
)
def test_boulders_are_measured_and_lethal_for_perseverance_and_open_ground_is_not(sol, boulders):
    result = Pipeline(load_settings(rover="perseverance")).process(
        read_pair(*data.navcam_paths()[sol])
    )
    near = [rock for rock in result.rocks if math.hypot(*rock.position_m[:2]) < 6]
    for size in boulders:
        rock = min(near, key=lambda rock: math.dist((rock.width_m, rock.height_m), size))
        assert (rock.width_m, rock.height_m) == pytest.approx(size, abs=0.08)
        assert (cells(result, *rock.position_m[:2], 0.2) == LETHAL).any()
    cost = result.cost_map.cost
    assert np.mean(cost[cost != UNKNOWN] == LETHAL) < 0.06


def test_attitude_tilts_the_map_as_the_ground_is_tilted():
    """On sol 1280 the rover stands on a plane of 14.6 degrees, by its own attitude."""
    result = data.navcam_result("1280")
    assert result.ground.up_source == "attitude"
    graded = result.cost_map.cost[result.cost_map.cost < LETHAL]
    assert np.median(graded) / 98 * 18 == pytest.approx(14.6, abs=2.5)


@pytest.mark.parametrize("sol", data.HARDWARE)
@pytest.mark.parametrize("nearest_m", [0, 0.9])
def test_perseverance_s_own_hardware_is_no_obstacle(sol, nearest_m):
    settings = load_settings(rover="perseverance", changes={"camera.nearest_range_m": nearest_m})
    result = Pipeline(settings).process(read_pair(*data.navcam_paths()[sol]))
    # Within range, repeating parts of the hardware can leave a stray match outside the body.
    assert (cells(result, 0, 0, 2.5) == LETHAL).sum() <= (3 if nearest_m else 0)
    assert max(rock.height_m for rock in result.rocks) < 0.4


def test_the_repeated_letters_on_the_arm_do_not_match_each_other(monkeypatch):
    """With OpenCV 4's resampling, in steps of 1/32 px, one E fits the next."""

    def remap(_, grey, warp):
        return cv2.remap(grey, *cv2.convertMaps(warp.copy(), None, cv2.CV_16SC2), cv2.INTER_LINEAR)

    monkeypatch.setattr(CpuKernels, "remap", remap)
    result = Pipeline().process(read_pair(*data.navcam_paths()["0709"]), ["disparity"])
    assert np.isnan(result.disparity[data.hardware_mask("0709", result.left)]).all()


def test_the_sky_is_not_called_terrain():
    result = data.navcam_result("0340")
    assert (
        np.mean(result.labels[data.sky_mask("0340", result.left)] == result.classes.index("far"))
        > 0.98
    )
