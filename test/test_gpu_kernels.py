"""The GPU's kernels against the CPU's."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from support.devices import TRITON
from support.pairs import plane, texture
from triton.runtime.interpreter import InterpreterBuilder

from mars_terrain_perception import Pipeline, Reason, StereoMatcher, load_settings
from mars_terrain_perception.kernels.cpu import CpuKernels
from mars_terrain_perception.kernels.gpu import launch, schedule
from mars_terrain_perception.kernels.layout import Bin
from mars_terrain_perception.results import LETHAL, UNKNOWN, Grid, Surface, to_host
from mars_terrain_perception.simulation import Mount, navcam, photograph
from mars_terrain_perception.simulation.rocks import make_rock
from mars_terrain_perception.stereo import agreement

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


@pytest.fixture(autouse=True)
def _within_bounds(monkeypatch):
    """The interpreter would read past an array in silence, where a GPU may fault."""
    spans, run = [], launch.Launch.__call__

    def noting_arrays(self):
        memories = [a.untyped_storage() for a in self.arguments.values() if torch.is_tensor(a)]
        spans[:] = sorted({(m.data_ptr(), m.data_ptr() + m.nbytes()) for m in memories})
        run(self)

    def checking(access, mask_at):
        def checked(self, pointers, *rest):
            used = pointers.data[np.broadcast_to(rest[mask_at].data, pointers.data.shape)]
            assert not used.size or any(a <= used.min() and used.max() < b for a, b in spans)
            return access(self, pointers, *rest)

        return checked

    monkeypatch.setattr(launch.Launch, "__call__", noting_arrays)
    for name, mask_at in (("create_masked_load", 0), ("create_masked_store", 1)):
        monkeypatch.setattr(
            InterpreterBuilder, name, checking(getattr(InterpreterBuilder, name), mask_at)
        )


def match_on_both(sources, high, low=0, **changes):
    settings = load_settings(changes={"stereo": changes}).stereo
    ours, cpu = (
        StereoMatcher(high, low, settings, device=d).match(*sources) for d in (TRITON, "cpu")
    )
    for name in ("reason", "confidence", "disparity", "row_offset_px", "density"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(cpu, name), name)
    return ours


def test_the_start_up_pair_matches_alike_and_needs_every_step():
    match = match_on_both(agreement.trial_pair(), agreement.MAX_DISPARITY)
    assert set(np.unique(match.reason)) == set(Reason)
    assert np.nanmedian(match.disparity[25:75, 64]) == pytest.approx(40, abs=0.3)  # the post


def test_drifted_rows_a_dark_eye_and_negative_disparities_match_alike():
    left, right, truth = plane(-6, 111, 55, 0.05, 0.1, rows_off=1)
    left[:, :9] = 0
    match = match_on_both((left, right // 3), 40, -21, steering="edges", speckle_px=20)
    assert match.row_offset_px == pytest.approx(1, abs=0.3)
    assert np.nanmedian(np.abs(match.disparity - truth)) < 0.2


def test_chance_patches_that_prop_each_other_up_go_alike():
    noise = np.random.default_rng(5).integers(1, 255, (2, 50, 110), np.uint8)
    match = match_on_both([cv2.GaussianBlur(eye, (0, 0), 1.5) for eye in noise], 24, speckle_px=10)
    assert match.density < 0.15  # judged only once, 0.24 stay


def test_a_tile_with_the_most_candidates_matches_alike():
    match = match_on_both(plane(9, 55, 19)[:2], 252, full_search=True, speckle_px=0)
    assert np.nanmedian(match.disparity) == pytest.approx(9, abs=0.1)


def test_a_gpu_s_own_block_sizes_match_alike(monkeypatch):
    for module in (launch, schedule):
        monkeypatch.setattr(module, "INTERPRETED", False)
    match = match_on_both(plane(9, 53, 19)[:2], 16, speckle_px=5)
    assert np.nanmedian(match.disparity) == pytest.approx(9, abs=0.1)


@pytest.mark.gpu
@pytest.mark.parametrize("seed", range(40))
def test_any_size_range_and_clutter_matches_alike_on_a_gpu(seed):
    random = np.random.default_rng(seed)
    width, height, high = random.integers((8, 8, 20), (2400, 900, 900))
    right = texture(width, height, seed).astype(np.uint8)
    patches = random.integers(0, high * random.random() + 1, random.integers(1, 90, 2))
    shifts = cv2.resize(patches.astype(np.int32), (width, height), interpolation=cv2.INTER_NEAREST)
    left = np.take_along_axis(right, (np.arange(width) - shifts) % width, 1)
    left = cv2.add(left, random.integers(0, 1 + 12 * (seed % 5), left.shape, np.uint8))
    labels = [cv2.resize(random.integers(0, 7, (9, 9), np.uint8), (width, height))] * 2
    match_on_both((left, right, *labels[: seed % 3]), high, -(seed % 4) * 10)


@pytest.mark.parametrize(
    ("method", "arguments", "greatest"),
    [
        ("resize_by_area", (47, 31), 1),
        ("resize_by_area", (150, 90), 1),
        ("resize_labels", (333, 251), 0),
        ("blur", (0.9,), 1),
    ],
)
def test_resampling_is_opencv_s(method, arguments, greatest):
    grey, ours = texture(101, 75).astype(np.uint8), TRITON.kernels(0)
    found = to_host(getattr(ours, method)(ours.upload(grey), *arguments))
    assert cv2.absdiff(found, getattr(CpuKernels(), method)(grey, *arguments)).max() <= greatest


def test_a_warp_is_opencv_s_and_blackens_only_what_is_outside():
    grey, ours = texture(101, 75).astype(np.uint8), TRITON.kernels(0)
    y, x = np.indices((70, 90)) / 32
    warp = np.dstack([35 * x + 3 * y - 9, 31 * y + x + 2]).astype(np.float32)
    warp[:5] = -1e6
    found, expected = (
        to_host(ours.remap(*map(ours.upload, (grey, warp)))),
        CpuKernels().remap(grey, warp),
    )
    assert cv2.absdiff(found, expected).max() <= 1
    np.testing.assert_array_equal(found == 0, expected == 0)


def test_a_pit_is_binned_alike():
    """Rows of points 10 cm apart, whose far half lies 1 m further on and 0.5 m lower."""
    i, j = np.indices((40, 30))
    sunk = np.where(i < 20, -0.5, np.sin(j) / 100)
    xyz = np.dstack([5.03 - i / 10 + (i < 20), j / 20 - 0.71, sunk]).astype(np.float32)
    xyz[19, ::2] = xyz[14:20, 5] = np.nan
    grid, labels, bins = (
        Grid(0.1, 140),
        (j % 7 * 42).astype(np.uint8) // (i + 1).astype(np.uint8),
        [],
    )
    for kernels in (TRITON.kernels(0), CpuKernels()):
        points, heights, sure, held = map(kernels.upload, (xyz, xyz[..., 2].copy(), j != 9, labels))
        surface = Surface(1, points, heights, sure, 1.0, grid, np.zeros(0))
        bins.append(kernels.bin_frame(surface, held, 5, 0.15, 0.36))
    np.testing.assert_allclose(*bins, atol=1e-5)
    assert bins[0][..., Bin.DROP].sum() >= 30
    assert bins[0][..., Bin.VOTES :].sum() == np.isfinite(xyz[..., 0]).sum()


def test_the_whole_pipeline_agrees_and_fetches_only_what_is_read(flat, tiny_text_model):
    scene = flat.with_objects(make_rock((1.3, 0, 0), 0.4, 0.25, 1, np.random.default_rng(0)))
    shot = photograph(scene, navcam(128, 128, 0.15), Mount(height_m=0.6, pitch_deg=35))
    frame = replace(shot.frame, rectified=False, odom_from_camera=shot.world_from_camera)
    frame = replace(frame, base_from_camera=shot.world_from_camera)
    rover = {"body_front_m": 0.55, "body_width_m": 0.4}
    query = {"model": str(tiny_text_model), "prompts": ["soil = 0.05"]}
    settings = load_settings(changes={"rover": rover, "query": query})
    ours, cpu = (Pipeline(settings, device).process(frame) for device in (TRITON, "cpu"))
    assert not any(isinstance(held, np.ndarray) for held in (*ours.match.held, vars(ours)["left"]))
    np.testing.assert_array_equal(ours.left, cpu.left)
    assert np.mean(ours.labels == cpu.labels) > 0.99
    assert np.mean(ours.masks["soil"] == cpu.masks["soil"]) > 0.99 > 1 - cpu.masks["soil"].mean()
    assert np.mean(np.isclose(ours.disparity, cpu.disparity, atol=0.2, equal_nan=True)) > 0.99
    assert [rock.box_px for rock in ours.rocks] == [rock.box_px for rock in cpu.rocks] != []
    assert ours.rocks[0].position_m == pytest.approx(cpu.rocks[0].position_m, abs=0.005)
    assert ours.rocks[0].height_m == pytest.approx(0.25, abs=0.04)
    costs = [result.cost_map.cost for result in (ours, cpu)]
    assert (costs[0] == LETHAL).sum() > 5
    assert np.mean(cv2.absdiff(*costs)[np.minimum(*costs) != UNKNOWN] <= 2) > 0.97


@pytest.mark.parametrize("capability", [87, 90, 110])
def test_every_kernel_compiles_without_spills(capability):
    script = Path(__file__).with_name("support") / "compile_kernels.py"
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    needs = json.loads(
        subprocess.check_output([sys.executable, script, str(capability)], env=environment)
    )
    sources = (Path(agreement.__file__).parents[1] / "kernels/gpu").glob("*.py")
    assert len(needs) == sum(path.read_text().count("@kernel") for path in sources)
    assert {name for name, need in needs.items() if need["STACK"] or need["LOCAL"]} == set()
    assert needs["match_costs"]["popc"]
    assert needs["aggregate"]["SHARED"] == 0  # its lanes talk by shuffles
