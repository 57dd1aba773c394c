"""Each format, by known geometry: a floor comes back flat, 1.5 m below the camera."""

import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from support import rigs
from support.pairs import plane

from benchmarks.data import DATA
from mars_terrain_perception import InputError, Pipeline, load_settings, read_pair
from mars_terrain_perception.camera.calibration import read_calibration
from mars_terrain_perception.camera.formats.common import Images
from mars_terrain_perception.camera.rectification import make_rectifier
from mars_terrain_perception.cloud import point_cloud
from mars_terrain_perception.settings import CameraSettings

EYES = rigs.rig()
TURN = cv2.Rodrigues(np.array([0.7, -1.9, 0.4]))[0]


def save(folder, files, eyes=EYES):
    for name, text in files.items():
        (folder / name).write_text(text)
    return rigs.save_images(eyes, folder)


def check_floor(pipeline, frame):
    result = pipeline.process(frame)
    assert result.match.density > 0.4
    assert abs(result.match.row_offset_px) < 0.15
    assert result.rig.baseline_m == pytest.approx(rigs.BASELINE_M, abs=1e-5)
    assert result.ground.map_from_camera[2, 3] == pytest.approx(rigs.HEIGHT_M, abs=0.01)
    height_m = point_cloud(result, result.ground.map_from_camera)["z"]
    assert np.nanpercentile(height_m, [5, 50, 95]) == pytest.approx(0, abs=0.012)
    return result.ground.up_source


def sample(eyes):
    """As OpenCV's stereo_calib sample saves them."""
    turns = dict(zip(("R1", "R2", "P1", "P2"), rigs.rectifications(eyes), strict=True))
    model = {"distortion_model": "equidistant"} if eyes[0].fisheye else {}
    return {
        "intrinsics.yml": rigs.opencv(eyes, "M1 D1 M2 D2 - -", **model),
        "extrinsics.yml": rigs.opencv(eyes, "- - - - R T", **turns),
    }


FORMATS = {
    "ost": lambda eyes: {"ost.txt": rigs.ost(eyes)},
    "kalibr": lambda eyes: {"camchain-rig.yaml": rigs.kalibr(eyes)},
    "kalibr, cam0 on the right": lambda eyes: {"rig-camchain.yaml": rigs.kalibr(eyes[::-1])},
    "opencv": sample,
    "orientation": lambda eyes: {"orientation.yaml": rigs.orientation(eyes)},
    "orientation of each image": lambda eyes: {
        f"{name}.yaml": rigs.orientation([eye], [name], TURN)
        for name, eye in zip("ab", eyes, strict=True)
    },
}


@pytest.mark.parametrize("fisheye", [False, True])
@pytest.mark.parametrize("files", FORMATS.values(), ids=FORMATS)
def test_each_format_is_found_and_gives_the_true_floor(tmp_path, pipeline, files, fisheye):
    eyes = rigs.rig(fisheye)
    check_floor(pipeline, read_pair(*save(tmp_path, files(eyes), eyes)))


def test_eyes_may_differ_in_size(tmp_path, pipeline):
    eyes = rigs.rig(right_size=(400, 280))
    pair = save(tmp_path, {"any name": rigs.kalibr(eyes)}, eyes)
    check_floor(pipeline, read_pair(*pair, calibration=str(tmp_path / "any name")))


@pytest.mark.parametrize(
    ("changes", "source"),
    [
        ({}, "rover_frame"),
        ({"up": [0, 0, -3.7]}, "attitude"),
        ({"turn": TURN}, "ground_fit"),
        ({"turn": TURN, "up": (-TURN[:, 2]).tolist()}, "attitude"),
    ],
)
def test_an_orientation_file_s_frame_and_up_level_the_map(tmp_path, pipeline, changes, source):
    pair = save(tmp_path, {"orientation.yaml": rigs.orientation(EYES, **changes)})
    assert check_floor(pipeline, read_pair(*pair)) == source


def test_the_manual_s_orientation_file_means_what_it_says(tmp_path):
    manual = (Path(__file__).parents[1] / "docs/cameras.md").read_text()
    (tmp_path / "a.yaml").write_text(re.search(r"```yaml\n(.*?)```", manual, re.S)[1])
    left, right = read_calibration([tmp_path / "a.yaml"], Images(((2048, 2048),) * 2))
    down_20 = np.array([[np.cos(np.pi / 9), 0, np.sin(np.pi / 9)]])
    assert left.camera.project(down_20)[0] == pytest.approx((1023.5, 1023.5))
    assert np.subtract(right.camera.c, left.camera.c) == pytest.approx((0, 0.27, 0))


@pytest.mark.parametrize(
    "keys",
    [
        "K1 D1 K2 D2 R T",
        "K0 D0 K1 D1 R t",
        "cameraMatrix1 distCoeffs1 cameraMatrix2 distCoeffs2 R T",
        "cameraMatrixL distCoeffsL cameraMatrixR distCoeffsR R T",
        "left_camera_matrix left_distortion right_camera_matrix right_distortion Rot Trans",
        "K_left D_left K_right D_right rotation_matrix translation_vector",
    ],
)
def test_opencv_s_keys_may_be_spelled_in_the_usual_ways(tmp_path, keys):
    expected = read_pair(*save(tmp_path, {"stereo.yml": rigs.opencv(EYES)})).cameras
    assert read_pair(*save(tmp_path, {"stereo.yml": rigs.opencv(EYES, keys)})).cameras == expected


def test_opencv_s_baseline_in_millimetres_is_named_and_can_be_set(tmp_path, pipeline):
    r, t = rigs.relative(*EYES)
    text = rigs.opencv(EYES, R=cv2.Rodrigues(r)[0], T=1000 * t)
    frame = read_pair(*save(tmp_path, {"stereo.yml": text}))
    with pytest.raises(InputError, match="baseline of 250 m is implausible"):
        pipeline.process(frame)
    check_floor(Pipeline(load_settings(changes={"camera.baseline_m": 0.25})), frame)


def test_images_that_opencv_rectified_are_described_by_p1_and_p2(tmp_path, pipeline):
    pair = save(tmp_path, sample(EYES))
    turns = rigs.rectifications(EYES)
    for path, eye, r, p in zip(pair, EYES, turns[:2], turns[2:], strict=True):
        warp = cv2.initUndistortRectifyMap(eye.k, eye.d, r, p, eye.size, cv2.CV_32FC1)
        cv2.imwrite(str(path), cv2.remap(eye.photograph(), *warp, cv2.INTER_CUBIC))
    files = tmp_path / "extrinsics.yml", tmp_path / "intrinsics.yml"
    check_floor(pipeline, read_pair(*pair, files, rectified=True))


def test_cameras_are_chosen_from_a_chain_or_listed(tmp_path, pipeline):
    left, right = EYES
    middle = replace(right, position=(left.position + right.position) / 2, angles_deg=(5, -40, 0))
    rear = replace(right, angles_deg=(180, -30, 0))
    chain = yaml.safe_load(rigs.kalibr([rear, left, middle, right]))
    pair = save(tmp_path, {"camchain.yaml": yaml.safe_dump(chain)})
    with pytest.raises(InputError, match=r"--cameras: 'cam1 cam2', 'cam1 cam3', 'cam2 cam3'$"):
        read_pair(*pair)
    with pytest.raises(InputError, match="no camera 'cam4'; it has cam0, cam1, cam2, cam3"):
        read_pair(*pair, cameras=["cam1", "cam4"])
    chain["cam2"]["camera_model"] = "omni"
    save(tmp_path, {"camchain.yaml": yaml.safe_dump(chain)})
    check_floor(pipeline, read_pair(*pair, cameras=["cam1", "cam3"]))
    with pytest.raises(InputError, match="eyes are swapped"):
        pipeline.process(read_pair(*pair, cameras=["cam3", "cam1"]))


OST, CHAIN, PLAIN = rigs.ost(EYES), rigs.kalibr(EYES), rigs.orientation(EYES)
BAD = [
    ("ost.txt", OST[: len(OST) // 2], "one camera: give the other"),
    ("ost.txt", OST[:-25], "P must hold 12"),
    ("ost.txt", OST.replace(".", ","), "must hold numbers only"),
    ("ost.txt", OST + OST, "4 cameras are described"),
    ("camchain.yaml", CHAIN.replace("radtan", "fov"), "cam0: cannot undistort 'pinhole' with"),
    ("camchain.yaml", CHAIN.replace("T_cn_cnm1", "T"), "'T_cn_cnm1' is missing"),
    ("camchain.yaml", CHAIN.replace("320, 240", "640, 480"), "calibration is for 640 x 480"),
    ("intrinsics.yml", sample(EYES)["intrinsics.yml"], r"\(R\) is missing"),
    ("stereo.yml", rigs.opencv(rigs.rig(fisheye=True)), "may be a fisheye's"),
    ("stereo.yml", rigs.opencv(EYES, M1=EYES[0].k.T.copy()), "transposed"),
    ("stereo.yml", rigs.opencv(EYES, K1=EYES[0].k), "could be M1 or K1"),
    ("stereo.yml", rigs.opencv(EYES, R=np.diag([1, 1, -1.0])), "R does not hold a rotation"),
    ("stereo.yml", rigs.opencv(EYES, M1=np.diag([2, 2, 1]) @ EYES[0].k), "for another size"),
    ("stereo.yml", rigs.opencv(EYES, image_width=640, image_height=480), "is for 640 x 480"),
    ("stereo.yml", rigs.opencv(EYES[::-1]), "eyes are swapped"),
    ("orientation.yaml", PLAIN.replace("version: 1", "version: 2"), "this release reads 1"),
    ("orientation.yaml", PLAIN.replace("distortion:", "distorsion:"), "nearest is 'distortion'"),
    ("orientation.yaml", PLAIN.replace("-1.5", "1.5"), "z points down"),
    ("orientation.yaml", rigs.orientation(EYES, ("right", "left")), "eyes are swapped"),
]


@pytest.mark.parametrize(("name", "text", "message"), BAD, ids=[case[2] for case in BAD])
def test_a_bad_file_is_refused_by_its_cause(tmp_path, pipeline, name, text, message):
    with pytest.raises(InputError, match=message):
        pipeline.process(read_pair(*save(tmp_path, {name: text})))


def test_what_is_left_open_is_not_guessed(tmp_path):
    pair = save(tmp_path, {"ost.txt": OST, "camchain.yaml": CHAIN})
    with pytest.raises(InputError, match=r"several calibrations \(ost.txt, camchain.yaml\)"):
        read_pair(*pair)
    with pytest.raises(InputError, match="--cameras chooses within"):
        read_pair(*pair, tmp_path / "ost.txt", cameras=["cam0", "cam1"])


@pytest.mark.parametrize("files", FORMATS.values(), ids=FORMATS)
def test_files_saved_on_windows_read_the_same(tmp_path, files):
    pair = save(tmp_path, files(EYES))
    expected = read_pair(*pair).cameras
    for name, text in files(EYES).items():
        (tmp_path / name).write_text(text.replace("\n", "\r\n"), encoding="utf-8-sig")
    assert read_pair(*pair).cameras == expected


@pytest.mark.data
def test_an_owner_s_ost_txt_gives_both_eyes(tmp_path):
    for name, image in zip("ab", plane(20), strict=False):
        cv2.imwrite(str(tmp_path / f"{name}.png"), image)
    ost = DATA / "calibration/side_by_side/ost.txt"
    cameras = read_pair(tmp_path / "a.png", tmp_path / "b.png", ost).cameras
    assert cameras[1].d == (0.125738, -0.195143, -0.002233, 0.00035, 0)
    rig = make_rectifier(cameras, False, CameraSettings()).rig
    assert (rig.focal_px, rig.baseline_m) == pytest.approx((363.61895, 50.261293 / 363.61895))


@pytest.mark.data
@pytest.mark.parametrize(
    ("size", "names", "baseline_m"),
    [
        ((1024, 768), (), 0.1193),
        ((1280, 960), ("cam2", "cam4"), 0.2397),
        ((1280, 960), ("cam5", "cam6"), 0.4974),
    ],
)
def test_esa_s_chain_puts_a_point_on_one_row_at_its_true_range(size, names, baseline_m):
    path = next((DATA / "calibration/kalibr_esa_hdpr").glob("*.yaml"))
    if names:
        with pytest.raises(
            InputError, match=r"'cam2 cam3', 'cam2 cam4', 'cam3 cam4', 'cam5 cam6'$"
        ):
            read_calibration([path], Images((size, size)))
    eyes = read_calibration([path], Images((size, size), names))
    rectifier = make_rectifier((eyes[0].camera, eyes[1].camera), False, CameraSettings())
    assert rectifier.rig.baseline_m == pytest.approx(baseline_m, abs=1e-4)
    chain, point, found = yaml.safe_load(path.read_text()), np.array([0.5, -0.3, 2.4, 1]), []
    for n in range(int(eyes[0].name[3]), int(eyes[1].name[3]) + 1):
        entry = chain[f"cam{n}"]
        point = np.array(entry["T_cn_cnm1"]) @ point if found else point
        fx, fy, cx, cy = entry["intrinsics"]
        k, d = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.array(entry["distortion_coeffs"])
        raw = cv2.projectPoints(point[None, :3], np.zeros(3), np.zeros(3), k, d)[0].ravel()
        miss = np.linalg.norm(rectifier.warp(bool(found)) - raw, axis=-1)
        found.append(np.unravel_index(miss.argmin(), miss.shape))
    (row, column), (other_row, other_column) = found[0], found[-1]
    depth_m = rectifier.rig.depth_m(np.array([column - other_column], np.float32))
    range_m = np.linalg.norm(rectifier.rig.ray_from_pixel @ (column, row, 1)) * depth_m[0]
    assert abs(row - other_row) <= 1
    assert range_m == pytest.approx(np.linalg.norm([0.5, 0.3, 2.4]), rel=0.03)
