import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.pairs import plane, share_right, texture

from benchmarks import small_things
from mars_terrain_perception import InputError, Reason, StereoMatcher
from mars_terrain_perception.settings import StereoSettings


def same(a, b):
    return all(
        np.array_equal(getattr(a, name), getattr(b, name), equal_nan=True)
        for name in ("disparity", "confidence", "reason")
    )


@pytest.mark.parametrize("seed", range(12))
def test_any_plane_at_any_size_is_recovered(seed):
    random = np.random.default_rng(seed)
    width, height = random.integers(150, 400), random.integers(40, 300)
    left, right, truth = plane(
        random.uniform(8, 40), width, height, *random.uniform(0, (0.08, 0.2)), seed=seed
    )
    match = StereoMatcher(128).match(left, right)
    assert match.disparity.dtype == np.float32
    assert share_right(match.disparity, truth) > 0.95
    assert np.array_equal(np.isnan(match.disparity), match.reason != Reason.VALID)
    assert np.array_equal(match.confidence == 0, match.reason != Reason.VALID)


@pytest.mark.parametrize(
    ("disparity", "low", "high"),
    [(0, 0, 64), (64, 0, 64), (-20, -32, 32), (0, -32, 32), (45, 40, 48)],
)
def test_zero_negative_and_extreme_disparities_are_matched(disparity, low, high):
    left, right, truth = plane(disparity)
    assert share_right(StereoMatcher(high, low).match(left, right).disparity, truth, 0.2) > 0.98


def test_a_slanted_plane_has_no_staircase():
    left, right, truth = plane(10, across=0.01, down=0.03)
    error = (StereoMatcher(64).match(left, right).disparity - truth)[10:-10, 40:-10]
    phase = (truth[10:-10, 40:-10] % 1 * 8).astype(int)
    assert max(abs(np.nanmean(error[phase == eighth])) for eighth in range(8)) < 0.06
    assert np.nanstd(error) < 0.08


@pytest.mark.parametrize("rows_off", [0, 1, -1, 0.5, 2])
def test_rows_that_drifted_still_match_and_are_reported(rows_off):
    left, right, truth = plane(20, down=0.05, rows_off=rows_off)
    match = StereoMatcher(64).match(left, right)
    assert match.row_offset_px == pytest.approx(rows_off, abs=0.2)
    assert share_right(match.disparity, truth) > 0.95


@pytest.mark.parametrize("darker", [0, 1])
def test_an_eye_two_stops_darker_still_matches(darker):
    *images, truth = plane(20, down=0.05)
    images[darker] = images[darker] // 4
    assert share_right(StereoMatcher(64).match(*images).disparity, truth) > 0.97


def test_the_left_margin_is_out_of_view():
    match = StereoMatcher(64).match(*plane(40)[:2])
    assert np.isnan(match.disparity[:, :40]).all()
    assert (match.reason[:, :40] == Reason.OUT_OF_VIEW).mean() > 0.9


def test_black_borders_are_out_of_view():
    left, right, _ = plane(20)
    for image in (left, right):
        image[:30] = image[:, 280:] = 0
    match = StereoMatcher(64).match(left, right)
    assert (match.reason[left == 0] == Reason.OUT_OF_VIEW).all()
    assert np.nanmax(np.abs(match.disparity - 20)) < 1


def test_lone_black_pixels_are_not_a_border():
    scene = np.random.default_rng(0).integers(0, 256, (240, 351), np.uint8)
    match = StereoMatcher(64).match(scene[:, :320], scene[:, 31:])
    assert share_right(match.disparity, np.full((240, 320), 31)) > 0.99


@pytest.mark.parametrize(
    ("noise", "reason"), [(0, Reason.NO_TEXTURE), (1, Reason.NO_MATCH), (4, Reason.NO_MATCH)]
)
def test_blank_sky_gets_no_disparity(noise, reason):
    left, right, _ = plane(5, 640, 480, down=0.1)
    random = np.random.default_rng(0)
    for image in (left, right):
        image[:200] = np.rint(random.normal(np.linspace(170, 200, 200)[:, None], noise, (200, 640)))
    match = StereoMatcher(128).match(left, right)
    assert np.isfinite(match.disparity[:200]).mean() < 0.01
    assert (match.reason[:190, 70:] == reason).mean() > 0.9


@pytest.mark.parametrize(
    ("left_grey", "right_grey"), [(0, 0), (255, 255), (None, 0), (None, 255), (255, None)]
)
def test_black_and_saturated_frames_invent_nothing(left_grey, right_grey):
    images = [
        image if grey is None else np.full_like(image, grey)
        for image, grey in zip(plane(20), (left_grey, right_grey), strict=False)
    ]
    assert StereoMatcher(64).match(*images).density == 0


def test_unrelated_images_do_not_match():
    assert StereoMatcher(64).match(plane(9)[0], plane(9, seed=1)[1]).density < 0.002


def test_an_object_nearer_than_the_range_gets_no_disparity():
    left, right, _ = plane(10, 640, 480)
    left[100:400, 350:550] = right[100:400, 200:400] = texture(200, 300, seed=5)
    match = StereoMatcher(64).match(left, right)
    assert np.isfinite(match.disparity[105:395, 355:545]).mean() < 0.01
    assert np.bincount(match.reason[100:400, 350:550].ravel()).argmax() == Reason.NO_MATCH


def test_ground_hidden_from_the_right_eye_is_not_filled():
    left, right, _ = plane(10)
    left[60:180, 180:260] = right[60:180, 130:210] = texture(80, 120, seed=5)
    disparity = StereoMatcher(64).match(left, right).disparity
    assert np.isnan(disparity[65:175, 143:177]).mean() > 0.97
    assert np.mean(np.abs(disparity[60:180, 180:260] - 50) < 0.5) > 0.9


def test_a_repeating_pattern_is_ambiguous():
    stripes = np.tile(texture(16, 240).astype(np.uint8), 41)
    match = StereoMatcher(64).match(stripes[:, :640], stripes[:, 5:645])
    # Near the left margin only the least of the fitting disparities is in view.
    assert np.isnan(match.disparity[:, 450:]).all()
    full = StereoMatcher(64, settings=StereoSettings(full_search=True))
    reason = full.match(stripes[:, :640], stripes[:, 5:645]).reason
    assert (reason[:, 450:] == Reason.AMBIGUOUS).mean() > 0.9


def test_the_pyramid_finds_the_small_things_that_full_search_finds():
    left, right, _ = plane(10, 1280, 720, down=0.1)
    trials = np.array([small_things.found_by_both(left, right, seed) for seed in range(6)])
    pyramid, full = trials[:, 0], trials[:, 1]
    assert full.mean() > 0.7
    assert (full & ~pyramid).sum() <= 1


def test_the_result_is_the_same_on_any_thread_count(shot):
    inputs = shot.frame.left, shot.frame.right, *shot.labels
    first, *others = (StereoMatcher(128, threads=n).match(*inputs) for n in (1, 2, 3, 7))
    assert all(same(first, other) for other in others)


def test_a_frame_does_not_depend_on_those_before_it(shot):
    matcher = StereoMatcher(128)
    frames = [
        (shot.frame.left, shot.frame.right, *shot.labels),
        plane(30, 640, 480, rows_off=1)[:2],
        (np.zeros((480, 640), np.uint8),) * 2,
        (shot.frame.left, shot.frame.right),
        plane(7, 333, 251)[:2],
        plane(2, 22, 8)[:2],
        plane(0, 1, 1, seed=1)[:2],
        (shot.frame.left, shot.frame.right),
    ]
    earlier = [matcher.match(*frame) for frame in frames]
    for frame, match in zip(frames, earlier, strict=True):
        assert same(match, StereoMatcher(128).match(*frame))


def test_threads_can_share_a_matcher():
    matcher = StereoMatcher(64)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(
            lambda d: np.nanmedian(matcher.match(*plane(d)[:2]).disparity), range(5, 45, 5)
        )
    assert list(found) == list(range(5, 45, 5))


def test_a_frame_allocates_only_its_result(shot):
    matcher, images = StereoMatcher(128), (shot.frame.left, shot.frame.right)
    matcher.match(*images)
    tracemalloc.start()
    matcher.match(*images)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6.3 * shot.frame.left.size  # 4 bytes of disparity, confidence and reason


def test_views_colour_and_depth_give_the_same_result():
    left, right, _ = plane(20)
    matcher = StereoMatcher(64)
    expected = matcher.match(left, right)
    for change in (
        np.asfortranarray,
        lambda image: np.dstack([image] * 3),
        lambda image: image.astype(np.uint16) << 4,
        lambda image: image / 256,
        lambda image: np.frombuffer(image.tobytes(), np.uint8).reshape(image.shape),
    ):
        assert same(matcher.match(change(left), change(right)), expected)


def test_bad_arguments_are_named():
    left, right, _ = plane(20)
    with pytest.raises(InputError, match="320 x 240 and the right 300 x 240"):
        StereoMatcher().match(left, right[:, :300])
    with pytest.raises(InputError, match="labels of shape"):
        StereoMatcher().match(left, right, left[:10], right[:10])
    with pytest.raises(InputError, match="outside the limits"):
        StereoMatcher().match(left[:0], right[:0])
    with pytest.raises(InputError, match="within -1000 to 2000"):
        StereoMatcher(10**6)
