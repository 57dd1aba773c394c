import numpy as np
import pytest

from benchmarks import semantics
from mars_terrain_perception import StereoMatcher, load_settings
from mars_terrain_perception.simulation.mesh import SAND


def match(shot, labels=(), **changes):
    settings = load_settings(changes={"stereo": changes}).stereo
    return (
        StereoMatcher(128, settings=settings)
        .match(shot.frame.left, shot.frame.right, *labels)
        .disparity
    )


def bad_on_sand(shot, disparity):
    return np.mean(
        ~(np.abs(disparity - shot.disparity) <= 1)[shot.seen_by_both & (shot.labels[0] == SAND)]
    )


def test_each_kind_of_steering_improves_sand(shot):
    plain, edges, semantic = (
        bad_on_sand(shot, match(shot, shot.labels, steering=steering))
        for steering in ("plain", "edges", "semantic")
    )
    assert semantic < 0.9 * edges
    assert edges < 0.6 * plain


@pytest.mark.parametrize("steering", ["plain", "edges"])
def test_the_baselines_ignore_labels(shot, steering):
    np.testing.assert_array_equal(
        match(shot, shot.labels, steering=steering), match(shot, steering=steering)
    )


def test_no_label_is_the_same_as_no_labels(shot):
    blank = np.full_like(shot.labels[0], 255)
    np.testing.assert_array_equal(match(shot, (blank, blank)), match(shot))


def test_penalties_are_looked_up_by_class_name(shot):
    loose = match(
        shot, shot.labels, classes={"sand": {"small_jump": 0, "large_jump": 0, "support": 0}}
    )
    usual = match(shot, shot.labels)
    assert bad_on_sand(shot, loose) > 2 * bad_on_sand(shot, usual)
    soil = shot.labels[0] == 0
    assert np.mean(np.abs(loose - usual)[soil & np.isfinite(usual)] < 0.2) > 0.95


def test_both_eyes_labels_settle_a_repeating_pattern():
    stripes = np.tile(np.random.default_rng(0).integers(20, 230, (120, 16), np.uint8), 22)
    classes = np.repeat(np.array([0, 1, 3], np.uint8)[np.arange(22) % 3], 16)[None].repeat(120, 0)
    left, right = np.s_[:, :320], np.s_[:, 21:341]
    match = StereoMatcher(48).match(stripes[left], stripes[right], classes[left], classes[right])
    assert np.mean(np.abs(match.disparity[:, 60:] - 21) < 0.5) > 0.9


def test_wrong_labels_remove_no_rock(shot):
    for name, labels in semantics.wrong_labels(shot).items():
        found = semantics.rocks_in_depth(shot, match(shot, labels))
        assert len(found) >= 3
        assert all(found), name
