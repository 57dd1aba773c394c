import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.pairs import camera, camera_info_yaml, plane, texture

from benchmarks.data import DATA
from mars_terrain_perception import InputError, Pipeline, StereoFrame, load_settings
from mars_terrain_perception.camera.cahvore import CahvoreCamera
from mars_terrain_perception.camera.calibration import read_calibration
from mars_terrain_perception.camera.files import read_image
from mars_terrain_perception.camera.formats.common import Images
from mars_terrain_perception.camera.formats.nasa import from_label
from mars_terrain_perception.camera.pds import open_product
from mars_terrain_perception.camera.rectification import make_rectifier
from mars_terrain_perception.cloud import point_cloud
from mars_terrain_perception.results import UNKNOWN
from mars_terrain_perception.settings import CameraSettings
from mars_terrain_perception.simulation import navcam, photograph

TX = -400 * 0.25  # a plane at 5 m has a disparity of 20


def depth(pipeline, frame):
    result = pipeline.process(frame, ["disparity"])
    assert result.match.density > 0.5
    return np.nanpercentile(result.rig.depth_m(result.disparity), [5, 50, 95])


def read_eyes(*files):
    return read_calibration(files, Images(((320, 240), (320, 240))))


def at_5_m(cameras, rectified=True):
    return StereoFrame(*plane(20)[:2], cameras, rectified)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ({"tx": -TX}, "eyes are swapped"),
        ({"tx": 0}, "baseline is zero"),
        ({"tx": TX * 100}, "baseline of 25 m is implausible"),
        ({"tx": TX, "k": (0,) * 9}, "not calibrated: K"),
        ({"tx": TX, "p": (np.nan,) * 12}, "P must hold 12 finite"),
        ({"focal": 410}, "calibrated one at a time"),
        ({"p": (400, 0, 160, 0, 0, 400, 120, TX, 0, 0, 1, 0)}, "not those of a side-by-side"),
        ({"p": (400, 0, 0, 0, 400, 0, 160, 120, 1, TX, 0, 0)}, "P has no focal length"),
        (
            {"tx": TX, "width": 640, "height": 480},
            "320 x 240, but its calibration is for 640 x 480",
        ),
        ({"tx": TX, "model": "omni", "d": (0.1,)}, "cannot undistort 'omni'"),
        ({"tx": TX, "r": (0,) * 9}, "R is not a rotation"),
    ],
)
def test_a_bad_calibration_is_refused_by_its_cause(pipeline, right, message):
    with pytest.raises(InputError, match=message):
        pipeline.process(at_5_m((camera(), camera(**right)), rectified=False))


@pytest.mark.parametrize("cameras", [(camera(), camera(tx=TX)), (camera(tx=TX), camera())])
def test_swapped_images_are_refused(cameras):
    left, right, _ = plane(20)
    with pytest.raises(InputError, match="eyes are swapped"):
        Pipeline().process(StereoFrame(right, left, cameras, True))


@pytest.mark.parametrize("tx", [TX, -TX])
def test_a_baseline_in_the_left_p_is_accepted_once_matching_confirms_the_order(tx):
    pipeline, frame = Pipeline(), at_5_m((camera(tx=tx), camera()))
    blank = replace(frame, left=frame.left * 0, right=frame.right * 0)
    with pytest.raises(InputError, match="do not show which eye"):
        pipeline.process(blank)
    assert depth(pipeline, frame) == pytest.approx(5, abs=0.03)
    assert pipeline.process(blank).match.density == 0


@pytest.mark.parametrize("offset", [20, -20, -35])
def test_principal_points_apart_give_the_true_depth_and_cloud(pipeline, offset):
    cameras = camera(), camera(cx=159.5 - offset, tx=TX)
    frame = StereoFrame(*plane(20 + offset)[:2], cameras, True)
    assert depth(pipeline, frame) == pytest.approx(5, abs=0.03)
    point = point_cloud(pipeline.process(frame))[40, 240]
    assert (point["x"], point["y"], point["z"]) == pytest.approx(
        (80.5 / 80, -79.5 / 80, 5), abs=0.03
    )


def test_principal_points_apart_give_the_same_map(pipeline, flat):
    frames = [photograph(flat, replace(navcam(640, 480), offset_px=px)).frame for px in (0, 20)]
    results = [pipeline.process(frame) for frame in frames]
    assert results[1].ground.map_from_camera[2, 3] == pytest.approx(1.9, abs=0.02)
    usual, apart = (result.cost_map.cost[:, :220] != UNKNOWN for result in results)
    assert (usual & apart).sum() > 0.9 * (usual | apart).sum()


@pytest.mark.parametrize("rectified", [True, False])
@pytest.mark.parametrize(
    ("size", "focal", "centre"),
    [
        ((320, 240), 440, (159.5, 119.5)),
        ((320, 240), 400, (150, 131)),
        ((280, 200), 330, (135, 96)),
    ],
)
def test_a_right_p_of_another_focal_length_or_row_gives_the_true_depth(
    pipeline, rectified, size, focal, centre
):
    left, right, _ = plane(20)
    k = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    right = cv2.warpPerspective(right, k @ np.linalg.inv(np.reshape(camera().k, (3, 3))), size)
    p = np.column_stack([k, (-focal * 0.25, 0, 0)])
    cameras = camera(), camera(*size, k=tuple(k.flat), p=tuple(p.flat))
    frame = StereoFrame(left, right, cameras, rectified)
    assert depth(pipeline, frame) == pytest.approx(5, abs=0.06)


def test_half_size_gives_the_same_depth():
    pipeline = Pipeline(load_settings(changes={"camera.scale": 0.5}))
    for rectified in (True, False):
        assert depth(pipeline, at_5_m((camera(), camera(tx=TX)), rectified)) == pytest.approx(
            5, abs=0.07
        )


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", (-0.2, 0.05, 0.002, -0.001, 0)),
        ("rational_polynomial", (0.4, 0.1, 0.002, 0.001, 0.01, 0.6, 0.1, 0.02)),
        ("equidistant", (0.05, -0.02, 0.01, 0)),
    ],
)
def test_raw_images_with_k_unlike_p_give_the_true_depth(pipeline, model, d):
    """OpenCV's own inverse of each model makes the raw images."""
    raws, cameras = [], []
    for image, tx, turn in zip(plane(20), (0, TX), (0.01, -0.02), strict=False):
        k, r = (
            np.array([[440, 0, 150], [0, 430, 125], [0, 0, 1.0]]),
            cv2.Rodrigues((turn, -turn, turn))[0],
        )
        cameras.append(camera(tx=tx, k=tuple(k.flat), r=tuple(r.flat), model=model, d=d))
        pixels = np.dstack(np.meshgrid(np.arange(320.0), np.arange(240.0))).reshape(-1, 1, 2)
        module = cv2.fisheye if model == "equidistant" else cv2
        p = np.reshape(cameras[-1].p, (3, 4))[:, :3]
        there = module.undistortPoints(pixels, k, np.array(d), R=r, P=p).reshape(240, 320, 2)
        raws.append(cv2.remap(image, there.astype(np.float32), None, cv2.INTER_CUBIC))
    frame = StereoFrame(*raws, tuple(cameras))
    assert depth(pipeline, frame) == pytest.approx(5, abs=0.05)


def test_rectified_images_are_described_by_p_alone(pipeline):
    odd = {"k": (300, 0, 100, 0, 310, 90, 0, 0, 1), "d": (0.3, 0, 0, 0, 0)}
    assert depth(pipeline, at_5_m((camera(**odd), camera(tx=TX, **odd)))) == pytest.approx(
        5, abs=0.03
    )


def jpl(y_m, tail, centre=(160, 120)):
    """A camera 2 m up that looks along the rover's x."""
    parts = [(0, y_m, -2), (1, 0, 0), (centre[0], 300, 0), (centre[1], 0, 300)]
    return CahvoreCamera.from_components(320, 240, parts + tail)


AXIS, NONE = (1, 0, 0), (0, 0, 0)
TAILS = {  # with where a ray 0.5 rad off the axis lands, in focal lengths
    "CAHV": ([], np.tan(0.5)),
    "CAHVOR": ([AXIS, (0, -0.1, 0)], np.tan(0.5) - 0.1 * np.tan(0.5) ** 3),
    "perspective": ([AXIS, NONE, NONE, 1, 0], np.tan(0.5)),
    "fisheye": ([AXIS, (0, 0.05, 0.01), NONE, 2, 0], 0.5 * (1 + 0.05 / 4 + 0.01 / 16)),
    "general": ([AXIS, NONE, NONE, 3, 0.4], np.tan(0.2) / 0.4),
    "negative": ([AXIS, NONE, NONE, 3, -0.5], np.sin(0.25) / 0.5),
}


@pytest.mark.parametrize(("tail", "radius"), TAILS.values(), ids=TAILS)
def test_jpl_models_project_by_their_formulas(tail, radius):
    ray = np.array([[np.cos(0.5), 0.6 * np.sin(0.5), 0.8 * np.sin(0.5)]])
    pixel = jpl(0, tail).project(ray)
    assert pixel[0] == pytest.approx((160 + 180 * radius, 120 + 240 * radius))
    assert jpl(0, tail).rays(pixel) == pytest.approx(ray, abs=1e-5)


@pytest.mark.parametrize("centre", [(160, 120), (300, 120), (20, 100)])
def test_a_fisheye_tile_is_covered_and_gives_the_true_range(pipeline, centre):
    cameras = jpl(0, TAILS["fisheye"][0], centre), jpl(0.25, TAILS["fisheye"][0], centre)
    wall, raws = texture(1400, 1000), []
    for model in cameras:
        rays = model.rays(np.dstack(np.meshgrid(np.arange(320.0), np.arange(240.0))))
        on_wall = (rays[..., 1:] / rays[..., :1] * 5 + (model.c[1], 0)) * 60 + (700, 500)
        raws.append(
            cv2.remap(wall, on_wall.astype(np.float32), None, cv2.INTER_CUBIC).astype(np.uint8)
        )
    result = pipeline.process(StereoFrame(*raws, cameras))
    rectifier = make_rectifier(cameras, False, CameraSettings())
    ahead_m = point_cloud(result, rectifier.rover_from_camera)["x"]
    assert np.nanpercentile(ahead_m, [10, 50, 90]) == pytest.approx(5, abs=0.15)
    assert result.ground.up_source == "rover_frame"
    used = rectifier.warp(0)[result.left > 0]
    assert [*used.min(axis=0), *used.max(axis=0)] == pytest.approx([0, 0, 319, 239], abs=3)


def test_jpl_cameras_that_are_no_pair_are_refused():
    for right, message in (
        (jpl(-0.25, []), "swapped"),
        (jpl(0, []), "zero"),
        (jpl(0.25, [], (460, 120)), "barely overlap"),
        (camera(), "one eye's calibration"),
    ):
        with pytest.raises(InputError, match=message):
            make_rectifier((jpl(0, []), right), False, CameraSettings())


def test_nasa_s_record_gives_the_camera_and_up(tmp_path):
    """Pitched nose up by 30 degrees, up leans towards the nose."""
    record = {
        "extended": {"dimension": "(320,240)"},
        "attitude": f"({np.cos(np.pi / 12)},0,{np.sin(np.pi / 12)},0)",
        "camera": {"camera_model_component_list": "(0,0,-2);(1,0,0);(160,300,0);(120,0,300)"},
    }
    (tmp_path / "a.json").write_text(json.dumps(record), encoding="utf-8-sig")
    shutil.copy(tmp_path / "a.json", tmp_path / "b.json")
    calibration, _ = read_eyes(tmp_path / "a.json", tmp_path / "b.json")
    assert calibration.camera == jpl(0, [])
    assert calibration.up == pytest.approx((0.5, 0, -np.sqrt(0.75)))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"%YAML:1.0\n{text}".encode(),
        lambda text: f"%YAML:1.0\n---\n{text}".encode("utf-8-sig"),
        lambda text: text.replace("0.001", "1e-3").encode(),
    ],
)
def test_yaml_as_people_save_it_reads_as_the_clean_file(tmp_path, saved):
    model = camera(tx=TX, d=(0.1, 0.001, 0, 0, 0))
    (tmp_path / "right.yaml").write_bytes(saved(camera_info_yaml(model)))
    (tmp_path / "left.yaml").write_text(camera_info_yaml(camera()))
    assert read_eyes(tmp_path / "left.yaml", tmp_path / "right.yaml")[1].camera == model


def owners_cameras(folder):
    files = (DATA / "calibration" / folder / f"{eye}.yaml" for eye in ("left", "right"))
    return tuple(eye.camera for eye in read_eyes(*files))


@pytest.mark.data
@pytest.mark.parametrize(
    ("folder", "baseline_m"), [("zed", 0.5162), ("oak_d/driver", 0.2911), ("side_by_side", 0.0608)]
)
def test_owners_files_rectify_as_opencv_does(folder, baseline_m):
    cameras = owners_cameras(folder)
    rectifier = make_rectifier(cameras, False, CameraSettings())
    assert rectifier.rig.baseline_m == pytest.approx(baseline_m, abs=1e-4)
    for model, warp in zip(cameras, map(rectifier.warp, (0, 1)), strict=True):
        k, r, p = (np.reshape(matrix, (3, -1)) for matrix in (model.k, model.r, model.p))
        expected, _ = cv2.initUndistortRectifyMap(
            k, np.array(model.d), r, p, warp.shape[1::-1], cv2.CV_32FC2
        )
        assert np.abs(warp - expected).max() < 0.05


@pytest.mark.data
def test_fourteen_coefficients_are_read_and_a_baseline_not_in_metres_is_named():
    cameras = owners_cameras("oak_d/examples_14coeff")
    assert len(cameras[0].d) == 14
    with pytest.raises(InputError, match=r"10\.82 m is implausible"):
        make_rectifier(cameras, False, CameraSettings())
    rectifier = make_rectifier(cameras, False, CameraSettings(baseline_m=0.1082))
    assert rectifier.warp(0)[360, 640] == pytest.approx((641, 360), abs=3)


@pytest.mark.data
@pytest.mark.parametrize("suffix", ["IMG", "LBL"])
def test_a_detached_label_gives_cahvor(suffix):
    path = next((DATA / "pds3_single_frames").glob(f"*.{suffix}"))
    model = from_label(open_product(path).metadata).camera
    assert (model.c, model.linearity) == ((0.953081, 0.73726, -1.83989), 1)
    assert read_image(path).shape == (model.height, model.width) == (1024, 1024)
