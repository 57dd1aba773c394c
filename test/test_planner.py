from collections import Counter

import numpy as np
import pytest

from benchmarks import traverse
from mars_terrain_perception import Planner, load_settings
from mars_terrain_perception.results import LETHAL, UNKNOWN, Grid

GRID = Grid(0.1, 200)
X, Y = np.moveaxis(GRID.centres_m(np.moveaxis(np.indices((200, 200)), 0, -1)), -1, 0)
VIEW = (X > 1) & (np.abs(Y) < 0.7 * X) & (np.hypot(X, Y) < 7)


def plan(cost, goal, planner=None, rover=(0, 0, 0)):
    return (planner or Planner()).plan(np.asarray(cost, np.uint8), GRID, rover, goal)


def gap_m(path, cells):
    """The least distance from the path, between its poses too, to the centres of `cells`."""
    steps = np.linspace(0, len(path.poses) - 1, 5 * len(path.poses))
    x, y = (
        np.interp(steps, np.arange(len(path.poses)), axis)[:, None] for axis in path.poses.T[:2]
    )
    return np.hypot(x - X[cells], y - Y[cells]).min(initial=np.inf)


def test_open_ground_gives_a_straight_path():
    path = plan(0 * X, (6, 2.5))
    assert path.status == "complete"
    assert path.poses[0, :2] == pytest.approx((0, 0))
    assert path.poses[-1, :2] == pytest.approx((6, 2.5), abs=0.08)
    assert path.length_m == pytest.approx(6.5, rel=0.03)


@pytest.mark.parametrize("seed", range(10))
def test_the_footprint_never_meets_a_lethal_or_unknown_cell(seed):
    random = np.random.default_rng(seed)
    cost = random.choice([0, 60, LETHAL, UNKNOWN], X.shape, p=[0.5, 0.494, 0.003, 0.003])
    cost[np.minimum(np.hypot(X, Y), np.hypot(X - 7, Y - 3)) < 1] = 0
    path = plan(cost, (7, 3))
    assert path.length_m > 1
    assert gap_m(path, cost >= LETHAL) > 0.42


@pytest.mark.parametrize(("radius_m", "status"), [(0.35, "complete"), (0.7, "none")])
def test_a_gap_admits_only_a_rover_that_fits(radius_m, status):
    wall = (np.abs(X - 3) < 0.2) & (np.abs(Y - 2) > 0.55)
    path = plan(LETHAL * wall, (6, 0), Planner(load_settings(changes={"rover.radius_m": radius_m})))
    assert path.status == status
    assert status == "complete" or "block every way" in path.message


def test_a_costly_patch_is_skirted():
    patch = np.hypot(X - 4, Y) < 1
    assert gap_m(plan(90 * patch, (8, 0)), patch) > 0.1


def test_a_boulder_s_unseen_side_gets_the_same_berth_as_its_seen_side():
    boulder = np.hypot(X - 1.6, Y - 0.9) < 0.6
    seen = np.where(boulder, LETHAL, 0)
    shaded = np.where(boulder & (Y < 1.2), UNKNOWN, seen)
    gaps_m = [gap_m(plan(cost, (8, 0)), boulder) for cost in (seen, shaded)]
    assert gaps_m == pytest.approx([0.7, 0.7], abs=0.08)


def test_a_start_crosses_the_blind_zone_and_ends_where_the_seen_ground_does():
    cost = np.where(VIEW, 0, UNKNOWN)
    assert plan(cost, (5, 1)).status == "complete"
    for goal in ((9, 0), (500, 0)):
        path = plan(cost, goal)
        assert (path.status, path.poses[-1, 0]) == ("partial", pytest.approx(6.5, abs=0.2))
        assert "ends where the seen ground ends" in path.message


def test_the_blind_zone_leads_only_into_the_view():
    cost = np.where(VIEW, 0, UNKNOWN)
    behind = plan(cost, (-3, 0))
    assert behind.status != "complete"
    assert behind.poses[:, 0].min() > -0.2
    cost[VIEW & (np.abs(X - 1.5) < 0.2)] = LETHAL
    assert plan(cost, (5, 0)).poses[:, 0].max(initial=0) < 1.3
    assert (
        "within planner.blind_zone_m" in plan(np.where(VIEW & (X > 5), 0, UNKNOWN), (6, 0)).message
    )


def test_a_hole_in_the_view_is_not_part_of_the_blind_zone():
    hole = np.hypot(X - 1.9, Y) < 0.25
    assert gap_m(plan(np.where(VIEW & ~hole, 0, UNKNOWN), (5, 0)), hole) > 0.42


def test_a_rover_beside_a_hazard_drives_away_from_it():
    rock = np.hypot(X - 0.4, Y) < 0.1
    path = plan(LETHAL * rock, (3, 0))
    assert path.status == "complete"
    assert gap_m(path, rock) > 0.3


@pytest.mark.parametrize(
    ("cost", "goal", "rover", "reason"),
    [
        (UNKNOWN + 0 * X, (3, 0), (0, 0, 0), "all unknown"),
        (LETHAL * (np.hypot(X - 3, Y) < 0.6), (3, 0), (0, 0, 0), "goal is on or beside a hazard"),
        (0 * X, (3, 0), (50, 0, 0), "outside the map"),
        (0 * X, (np.nan, 0), (0, 0, 0), "not a finite"),
    ],
)
def test_no_path_comes_with_its_reason(cost, goal, rover, reason):
    path = plan(cost, goal, rover=rover)
    assert (path.status, len(path.poses)) == ("none", 0)
    assert reason in path.message


def test_rovers_drive_15_m_on_their_images_alone():
    drives = (8, "Navcam"), (3, "12 cm at 0.5 m"), (17, "12 cm at 0.5 m")
    counts = sum((traverse.drive(*drive) for drive in drives), Counter())
    assert (counts["touched"], counts["reached"]) == (0, 3)
    assert counts["barred_near"] > 0.99 * counts["hazards"] > 0
    assert counts["drivable"] > 0.9 * counts["safe"]
