"""The map over several frames."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.maps import cells
from support.pairs import texture

from mars_terrain_perception import InputError, Pipeline, load_settings
from mars_terrain_perception.results import LETHAL, NO_LABEL, UNKNOWN
from mars_terrain_perception.simulation import Mount, navcam, photograph
from mars_terrain_perception.simulation.mesh import ROVER, box
from mars_terrain_perception.simulation.rocks import make_rock


def posed(scene, time_s=0, lift_m=0, rig=navcam(640, 480), **mount):
    shot = photograph(scene, rig, Mount(**{"pitch_deg": 30} | mount))
    pose = shot.world_from_camera.copy()
    pose[2, 3] += lift_m
    return replace(shot.frame, up=None, odom_from_camera=pose, time_s=time_s)


@pytest.fixture
def fresh():
    return Pipeline(load_settings(changes={"terrain.enabled": False}))


@pytest.fixture(scope="module")
def rocky(flat):
    return flat.with_objects(make_rock((5, 0.5, 0), 0.6, 0.3, 1, np.random.default_rng(0)))


def test_a_rock_stays_when_it_leaves_the_view_and_clears_when_it_is_removed(fresh, flat, rocky):
    assert (cells(fresh.process(posed(rocky)), 5, 0.5, 0.2) == LETHAL).any()
    away = fresh.process(posed(rocky, 4, x_m=2.33, y_m=-1.21, yaw_deg=-100))
    assert away.cost_map.grid.centre_m == pytest.approx((2.3, -1.2))
    assert (cells(away, 5, 0.5, 0.2) == LETHAL).any()
    assert away.cost_map.age_s[away.cost_map.grid.cell_at(4.5, 0.5)] == 4
    assert away.cost_map.height_m[away.cost_map.grid.cell_at(3, 0)] == pytest.approx(0, abs=0.03)
    for time_s in (5, 6, 7):
        result = fresh.process(posed(flat, time_s, x_m=1))
    assert cells(result, 5, 0.5, 0.6).max() < LETHAL


def test_a_rock_that_appears_is_lethal_at_once(fresh, flat, rocky):
    for time_s in range(3):
        fresh.process(posed(flat, time_s))
    assert (cells(fresh.process(posed(rocky, 3)), 5, 0.5, 0.2) == LETHAL).any()


def test_a_rock_keeps_its_id_and_its_size_improves(fresh, rocky):
    other = rocky.with_objects(make_rock((3, -5.5, 0), 0.5, 0.3, 2, np.random.default_rng(1)))
    views = [{"x_m": -2.5}, {"yaw_deg": -55}, {"x_m": 0}, {"x_m": 1.5}, {"x_m": 2.5}]
    rocks = [fresh.process(posed(other, i, **view)).rocks for i, view in enumerate(views)]
    assert [[rock.id for rock in seen] for seen in rocks] == [[1], [2], [1], [1], [1]]
    assert rocks[-1][0].position_m == pytest.approx((5, 0.5, 0), abs=0.12)
    assert rocks[-1][0].height_m == pytest.approx(0.3, abs=0.02)


def test_the_same_plane_twice_and_a_jump_in_height_make_no_wall(fresh, flat):
    first = fresh.process(posed(flat)).cost_map
    again = fresh.process(posed(flat)).cost_map
    known = first.cost != UNKNOWN
    np.testing.assert_array_equal(again.cost, first.cost)
    assert np.isfinite(again.height_m[known]).all()
    assert (again.variance_m2[known] < first.variance_m2[known]).all()
    assert (
        first.variance_m2[first.grid.cell_at(7, 0)]
        > 4 * first.variance_m2[first.grid.cell_at(2, 0)]
    )
    jumped = fresh.process(posed(flat, 1, lift_m=0.5, x_m=1, yaw_deg=30)).cost_map
    assert (jumped.cost != LETHAL).all()
    assert jumped.height_m[jumped.cost != UNKNOWN] == pytest.approx(0.5, abs=0.08)
    assert (jumped.labels == NO_LABEL).all()


def test_the_class_layer_holds_the_model_s_classes(shot):
    result = Pipeline().process(replace(shot.frame, odom_from_camera=shot.world_from_camera))
    on_map = np.bincount(result.cost_map.labels[result.cost_map.cost != UNKNOWN], minlength=256)
    assert on_map[:5].sum() > 0.8 * on_map.sum()
    assert set(np.flatnonzero(on_map)) <= {*np.unique(result.labels), NO_LABEL}


def test_a_person_too_near_to_match_makes_free_cells_unknown(fresh, flat):
    frame = posed(flat)
    assert cells(fresh.process(frame), 3, 0, 0.3).max() < LETHAL
    left, right = frame.left.copy(), frame.right.copy()
    left[:, 240:400] = texture(160, 480)  # at 0.5 m, its disparity would be 385 px
    right[:, :15] = left[:, 385:400]
    result = fresh.process(replace(frame, left=left, right=right, time_s=1))
    for ahead_m in (1.5, 3, 6):
        assert (cells(result, ahead_m, 0, 0.15) == UNKNOWN).all()
    assert cells(result, 5, -2.2, 0.2).max() < LETHAL


def test_a_black_frame_frees_nothing(fresh, rocky):
    frame = posed(rocky)
    before = fresh.process(frame).cost_map.cost
    after = fresh.process(
        replace(frame, left=frame.left * 0, right=frame.right * 0, time_s=1)
    ).cost_map.cost
    assert (after[before == LETHAL] == LETHAL).all()
    assert np.mean(after[before < LETHAL] == UNKNOWN) > 0.9


def test_a_jump_back_in_time_starts_a_new_map(fresh, flat, rocky):
    fresh.process(posed(rocky, 100))
    assert (cells(fresh.process(posed(flat, 1, yaw_deg=90)), 5, 0.5, 0.5) == UNKNOWN).all()


@pytest.mark.parametrize(("stated_m", "mapped"), [(1.75, True), (0.6, False), (4, False)])
def test_a_camera_height_far_from_tf_s_is_named_and_gives_no_map(fresh, flat, stated_m, mapped):
    frame = posed(flat)
    base = frame.odom_from_camera.copy()
    base[2, 3] = stated_m
    result = fresh.process(replace(frame, base_from_camera=base))
    assert (result.cost_map is not None) == mapped
    assert mapped or f"height at 1.90 m, but TF at {stated_m:.2f} m" in result.warnings[0]


def test_the_rover_s_body_is_removed_by_its_size_or_by_a_mask(flat, tmp_path):
    scene = flat.with_objects(box((2, 0, 0.2), (0.4, 0.6, 0.4), ROVER))
    frame = posed(scene)
    frame = replace(frame, base_from_camera=frame.odom_from_camera)
    hardware = photograph(scene, navcam(640, 480), Mount(pitch_deg=30)).labels[0] == ROVER
    cv2.imwrite(str(tmp_path / "mask.png"), cv2.dilate(hardware * np.uint8(255), np.ones((15, 15))))
    for rover, lethal in (
        ({}, True),
        ({"body_front_m": 2.5, "body_width_m": 1.2}, False),
        ({"mask": str(tmp_path / "mask.png")}, False),
    ):
        pipeline = Pipeline(load_settings(changes={"rover": rover}))
        assert (pipeline.process(frame).cost_map.cost == LETHAL).any() == lethal
    with pytest.raises(InputError, match="mask is 640 x 480, but the rectified view is 320 x 240"):
        pipeline.process(posed(flat, rig=navcam(320, 240)))
