from dataclasses import replace

import numpy as np
import pytest
from support.maps import cells
from support.pairs import camera, plane

from mars_terrain_perception import InputError, Pipeline, StereoFrame, load_settings, mapping
from mars_terrain_perception.results import LETHAL, MAX_GRADED_COST, UNKNOWN
from mars_terrain_perception.settings import MapSettings
from mars_terrain_perception.simulation import Mount, Scene, Terrain, make_scene, navcam, photograph
from mars_terrain_perception.simulation.mesh import ROVER, box
from mars_terrain_perception.simulation.rocks import make_rock
from mars_terrain_perception.surface import weak_range_m

ROCKS = [
    (4, 1, 0.4, 0.2),
    (5, -1.5, 0.9, 0.45),
    (6.5, 0.2, 0.3, 0.16),
    (8, 2.5, 0.6, 0.3),
]  # x, y, width, height


def with_class_costs(cost):
    return Pipeline(
        load_settings(changes={f"map.classes.{name}.cost": cost for name in MapSettings().classes})
    )


@pytest.fixture(scope="module")
def geometric():
    return with_class_costs(0)


@pytest.fixture(scope="module")
def rocky(flat):
    random = np.random.default_rng(0)
    rocks = [make_rock((x, y, 0), width, height, 1, random) for x, y, width, height in ROCKS]
    return photograph(flat.with_objects(*rocks), navcam()).frame


@pytest.mark.parametrize("attitude", [True, False])
def test_rocks_have_their_position_and_size(pipeline, rocky, attitude):
    result = pipeline.process(rocky if attitude else replace(rocky, up=None))
    assert result.ground.up_source == ("attitude" if attitude else "ground_fit")
    assert result.ground.map_from_camera[:3, 3] == pytest.approx((0, 0, 1.9), abs=0.02)
    assert len(result.rocks) == len(ROCKS)
    for rock, (x, y, width, height) in zip(result.rocks, ROCKS, strict=True):
        assert rock.position_m == pytest.approx((x, y, 0), abs=0.15)
        assert rock.width_m == pytest.approx(width, rel=0.2)
        assert rock.height_m == pytest.approx(height, abs=0.03)


def test_rocks_are_lethal_ground_is_cheap_and_the_unseen_is_unknown(geometric, rocky):
    result = geometric.process(rocky)
    for x, y, width, height in ROCKS:
        assert (cells(result, x, y, width / 2) == LETHAL).any() or height < 0.2
        assert (cells(result, x, y, width / 4) >= LETHAL).all()
    assert cells(result, 3, -0.3, 0.5).max() < 25
    assert (cells(result, 5.95, -1.8, 0.1) == UNKNOWN).all()  # behind the boulder
    assert (cells(result, -3, 0, 4) == UNKNOWN).all()


def test_open_ground_has_no_rocks_and_no_hazards(pipeline, flat):
    result = pipeline.process(photograph(flat, navcam()).frame)
    assert result.rocks == []
    assert (result.cost_map.cost != LETHAL).all()
    assert (cells(result, 6, 0, 2) != UNKNOWN).mean() > 0.99


def test_a_class_raises_a_cost_and_never_lowers_one(geometric, rocky):
    low, high = (p.process(rocky).cost_map.cost for p in (geometric, with_class_costs(0.5)))
    np.testing.assert_array_equal(high, np.maximum(low, 49))


@pytest.mark.parametrize("slope_deg", [10, 25])
def test_a_slope_is_graded_against_the_limit(geometric, slope_deg):
    hill = Terrain(0, 0, 0, 0, slope_deg, 0, tracks=False)
    result = geometric.process(
        photograph(make_scene(0, hill), navcam(640, 480), Mount(pitch_deg=10)).frame
    )
    assert np.median(cells(result, 4, 0, 1)) == pytest.approx(
        MAX_GRADED_COST * 10 / 18 if slope_deg == 10 else LETHAL, abs=1.9
    )


def test_a_pit_a_post_and_a_broad_block_are_never_drivable(geometric, flat):
    ground = flat.ground
    x, y = np.meshgrid(ground.x, ground.y)
    dug = replace(ground, z=ground.z - 0.4 * (np.hypot(x - 5, y + 1.5) < 0.6))
    things = (
        box((4, 0.5, 0.4), (0.03, 0.03, 0.8), ROVER),
        box((7, 2.5, 0.1), (2.5, 2.5, 0.3), ROVER),
    )
    result = geometric.process(
        photograph(Scene(dug.mesh(), dug, flat.sun).with_objects(*things), navcam()).frame
    )
    assert (cells(result, 5, -1.5, 0.4) >= LETHAL).all()
    assert (cells(result, 5.55, -1.5, 0.1) == LETHAL).any()
    assert (cells(result, 4, 0.5, 0.1) == LETHAL).any()
    for across_m in np.arange(1.5, 3.6, 0.2):
        assert (cells(result, 5.85, across_m) >= LETHAL).all()


def test_a_wall_is_not_taken_for_the_ground(pipeline):
    result = pipeline.process(StereoFrame(*plane(50)[:2], (camera(), camera(tx=-100)), True))
    assert result.ground is None
    assert (result.cost_map.cost == UNKNOWN).all()
    assert "no ground found" in result.warnings[0]


def test_a_black_frame_gives_an_unknown_map_and_says_why(pipeline, rocky):
    result = pipeline.process(replace(rocky, left=rocky.left * 0, right=rocky.right * 0))
    assert (result.rocks, result.cost_map.cost.min()) == ([], UNKNOWN)
    assert "0.0% of the pixels matched" in result.warnings[0]


def test_a_class_with_no_cost_stops_the_map():
    with pytest.raises(InputError, match=r"map\.classes\.ice\.cost"):
        mapping.class_costs(["soil", "ice"], MapSettings())


def test_only_what_is_asked_for_is_computed(pipeline, rocky):
    result = pipeline.process(rocky, ["labels"])
    assert result.labels.shape == rocky.left.shape
    assert (result.match, result.rocks, result.cost_map) == (None, None, None)


@pytest.mark.parametrize("pitch_deg", [0, 20, 33, 60])
def test_a_weak_match_counts_out_to_where_16_rows_span_80_cm(pitch_deg):
    rig, pose = navcam(640, 480), np.eye(4)
    sine, cosine = np.sin(np.radians(pitch_deg)), np.cos(np.radians(pitch_deg))
    pose[:3] = [0, -sine, cosine, 0], [-1, 0, 0, 0], [0, -cosine, -sine, 1.9]
    ends = [(weak_range_m(rig, pose) + along_m, 0, 0, 1) for along_m in (-0.4, 0.4)]
    _, y, z, _ = np.linalg.inv(pose) @ np.transpose(ends)
    assert np.ptp(rig.focal_y_px * y / z) == pytest.approx(16, rel=0.01)
