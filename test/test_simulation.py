import cv2
import numpy as np
import pytest

from mars_terrain_perception.simulation import Mount, Terrain, make_scene, navcam, photograph
from mars_terrain_perception.simulation.mesh import FAR, ROCK, ROVER, SAND, SOIL, box
from mars_terrain_perception.simulation.rocks import draw_diameters


def test_level_ground_has_the_disparity_that_geometry_gives(flat):
    rig = navcam(320, 240)
    disparity = photograph(flat, rig, Mount(height_m=2, pitch_deg=30)).disparity
    rows = np.arange(240) - rig.cy
    expected = rig.baseline_m / 2 * (rig.focal_px * np.sin(np.pi / 6) + rows * np.cos(np.pi / 6))
    assert np.abs(disparity - expected[:, None]).max() < 0.01 * expected.max()


def test_the_true_disparity_maps_one_eye_onto_the_other(shot):
    x, y = np.meshgrid(np.arange(640, dtype=np.float32), np.arange(480, dtype=np.float32))
    there = x - np.nan_to_num(shot.disparity)
    grey, labels = (
        cv2.remap(i, there, y, cv2.INTER_NEAREST) for i in (shot.frame.right, shot.labels[1])
    )
    both = shot.seen_by_both
    assert np.corrcoef(grey[both], shot.frame.left[both])[0, 1] > 0.98
    assert (labels == shot.labels[0])[both].mean() > 0.98


def test_instances_are_rocks_and_the_sky_is_far(shot):
    near = shot.labels[0] != FAR
    np.testing.assert_array_equal((shot.instances > 0)[near], (shot.labels[0] == ROCK)[near])
    assert not near[np.isnan(shot.disparity)].any()


def test_sand_has_far_less_texture_than_soil(shot):
    grey = shot.frame.left.astype(float)
    detail = np.abs(grey - cv2.blur(grey, (7, 7)))
    assert np.median(detail[shot.labels[0] == SAND]) < 0.4 * np.median(
        detail[shot.labels[0] == SOIL]
    )


def test_a_roof_casts_a_shadow(flat):
    roof = box(tuple((4, 0, 0) + 3 * flat.sun / flat.sun[2]), (2, 2, 0.05), ROVER)
    lit, shaded = (
        photograph(s, navcam(160, 120), Mount(pitch_deg=25)).frame.left
        for s in (flat, flat.with_objects(roof))
    )
    assert shaded[60, 80] < 0.5 * lit[60, 80]


@pytest.mark.parametrize("cover", [0.05, 0.2])
def test_rock_sizes_follow_golombek_and_rapp(cover):
    diameters = draw_diameters(cover, 1e4, 0.05, np.random.default_rng(0))
    for least in (0.1, 0.4):
        share = (np.pi / 4 * diameters[diameters >= least] ** 2).sum() / 1e4
        assert share == pytest.approx(cover * np.exp(-(1.79 + 0.152 / cover) * least), rel=0.12)


def test_a_seed_fixes_the_scene():
    a, b, c = (
        photograph(make_scene(seed, Terrain(rover=True)), navcam(160, 120)) for seed in (5, 5, 6)
    )
    np.testing.assert_array_equal(a.frame.left, b.frame.left)
    assert (a.labels[0] != c.labels[0]).mean() > 0.1
    assert (a.labels[0] == ROVER).mean() > 0.05
