import json
import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from support.pairs import save_pair

from benchmarks import data
from mars_terrain_perception import read_pair
from mars_terrain_perception.cli.main import main
from mars_terrain_perception.cloud import point_cloud
from mars_terrain_perception.export.overview import PATH_COLOUR, draw_overview
from mars_terrain_perception.palette import BY_CLASS, LETHAL_COLOUR, bgr
from mars_terrain_perception.results import LETHAL, UNKNOWN, Path


def call(*arguments):
    return main([str(argument) for argument in arguments])


def refusal(capfd, *arguments):
    assert call(*arguments) == 1
    (line,) = capfd.readouterr().err.splitlines()
    return line


def test_run_writes_what_the_pipeline_computes(tmp_path, shot, pipeline):
    pair, out = save_pair(shot.frame, tmp_path), tmp_path / "new/out"
    assert call("run", *pair, "--out", out) == 0
    expected = pipeline.process(read_pair(*pair))

    def read(name):
        return cv2.imread(str(out / name), cv2.IMREAD_UNCHANGED)

    np.testing.assert_array_equal(read("left.png"), shot.frame.left)
    np.testing.assert_array_equal(read("labels.png"), expected.labels)
    np.testing.assert_array_equal(read("disparity.tiff"), expected.disparity)
    assert read("overview.png").std() > 30
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["focal_px"], summary["baseline_m"]) == pytest.approx((454.4, 0.424))
    assert summary["density"] == pytest.approx(np.isfinite(expected.disparity).mean())
    assert (summary["up_source"], summary["up_is_gravity"]) == ("ground_fit", False)

    grid = yaml.safe_load((out / "map.yaml").read_text())
    assert (grid["mode"], grid["negate"]) == ("raw", 0)
    rock = max(
        json.loads((out / "rocks.json").read_text())["rocks"], key=lambda rock: rock["height_m"]
    )
    column, row = ((np.array(rock["position_m"]) - grid["origin"]) / grid["resolution"]).astype(
        int
    )[:2]
    cost = read(grid["image"])[::-1]
    np.testing.assert_array_equal(cost, expected.cost_map.cost)
    assert (row, column) == expected.cost_map.grid.cell_at(*rock["position_m"][:2])
    assert cost[row, column] >= 100

    header, body = (out / "points.ply").read_bytes().split(b"end_header\n")
    points = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3), ("label", "u1")])
    assert f"element vertex {len(points)}\n".encode() in header
    np.testing.assert_array_equal(points["label"], expected.labels[expected.disparity > 0])
    whole = point_cloud(expected, expected.ground.map_from_camera)[expected.disparity > 0]
    np.testing.assert_allclose(points["xyz"][:, 2], whole["z"], rtol=1e-4, atol=1e-3)
    assert (expected.left[expected.disparity > 0] == points["rgb"].T).all()
    assert np.median(points["xyz"][-20000:, 2]) == pytest.approx(0, abs=0.05)


def test_demo_finds_rocks_and_a_path(tmp_path):
    assert call("demo", "--goal", 6, -1, "--out", tmp_path) == 0
    path = json.loads((tmp_path / "path.json").read_text())
    assert (path["status"], path["poses"][-1][:2]) == ("complete", pytest.approx([6, -1], abs=0.1))
    assert json.loads((tmp_path / "summary.json").read_text())["rock_count"] > 10


@pytest.mark.parametrize("poses", [0, 2])
def test_the_overview_s_map_has_ahead_up_and_left_on_the_left(poses, shot, pipeline):
    result = pipeline.process(shot.frame)
    grid, cost = result.cost_map.grid, np.full_like(result.cost_map.cost, UNKNOWN)
    cost[grid.cell_at(8.05, 3.05)], cost[grid.cell_at(8.05, -2.95)] = LETHAL, 0
    result = replace(result, cost_map=replace(result.cost_map, cost=cost))
    route = (4, -3), Path(np.array([[0, 0, 0], [4.0, -3, 0]])[:poses], "", "")
    panel = draw_overview(result, route, pipeline.settings.rover, "")[712:1252, 870:1590]
    rock, goal = (np.argwhere((panel == c).all(-1)) for c in (bgr(LETHAL_COLOUR), PATH_COLOUR))
    # 8.05 m fill 92% of the height, so a metre is 61.7 px, and the camera is at (518, 363).
    assert rock.mean(axis=0) == pytest.approx((22, 175), abs=2)
    assert (goal[:, 0].min() + 9, goal[:, 1].max() - 9) == pytest.approx((271, 548), abs=14)


def test_the_overview_s_legend_names_every_class_of_a_model_with_many(shot, pipeline):
    result = replace(pipeline.process(shot.frame), classes=[f"terrain {n}" for n in range(14)])
    legend = draw_overview(result, None, pipeline.settings.rover, "")[615:685, :850]
    swatches = (legend == BY_CLASS[6]).all(-1).view(np.uint8)  # the seventh's and the fourteenth's
    assert cv2.connectedComponents(swatches)[0] - 1 == 2


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_file_name_stays_text_in_the_overview(tmp_path, shot):
    left, right = save_pair(shot.frame, tmp_path)
    left = left.rename(tmp_path / "$\\frac{$ \u706b\u661f caf\udce9.png")
    assert call("run", left, right, "--out", tmp_path / "out") == 0


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("left.png", lambda path: path.unlink(), "left.png: No such file"),
        ("right.png", cut, "right.png: truncated"),
        ("right.png", lambda path: path.write_bytes(b""), "right.png: truncated, or not an image"),
        (
            "right.png",
            lambda path: cv2.imwrite(str(path), np.ones((50, 60), np.uint8)),
            "60 x 50, but its calibration is for 640 x 480",
        ),
        ("right.yaml", lambda path: path.unlink(), "right.png: no calibration"),
        ("right.yaml", cut, "right.yaml: not "),
        ("right.yaml", lambda path: path.write_text("a: 1"), "'image_width' is missing"),
        ("right.yaml", lambda path: shutil.copy(path.with_stem("left"), path), "baseline is zero"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_earlier_output_alone(
    tmp_path, shot, capfd, name, damage, message
):
    pair, out = save_pair(shot.frame, tmp_path), tmp_path / "out"
    out.mkdir()
    (out / "summary.json").write_text("earlier")
    damage(tmp_path / name)
    assert message in refusal(capfd, "run", *pair, "--out", out)
    assert [path.read_text() for path in out.iterdir()] == ["earlier"]


@pytest.mark.data
@pytest.mark.parametrize(("sol", "pattern"), [("0709", "NR*.IMG"), ("0718", "NR*.json")])
def test_truncated_nasa_files_get_one_line(tmp_path, capfd, sol, pattern):
    pair = data.navcam_paths()[sol]
    for path in pair[0].parent.glob(f"N???{sol}*"):
        shutil.copyfile(path, tmp_path / path.name)
    cut(next(tmp_path.glob(pattern)))
    assert "truncated" in refusal(
        capfd, "run", *(tmp_path / path.name for path in pair), "--out", tmp_path / "out"
    )


@pytest.mark.data
def test_real_images_that_are_no_pair_get_one_line(tmp_path, capfd):
    paths = data.navcam_paths()
    for pair, message in (
        (paths["0718"][::-1], "swapped"),
        ((paths["0718"][0], paths["0755"][1]), "not a stereo pair"),
        ((paths["1110"][0], paths["1110b"][1]), "different tiles"),
    ):
        assert message in refusal(capfd, "run", *pair, "--out", tmp_path)


def test_no_command_overwrites_its_input(tmp_path, shot, capfd):
    pair = save_pair(shot.frame, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for command in ("run", "segment"):
        assert "would replace it" in refusal(capfd, command, *pair, "--out", tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_segment_keeps_each_image_s_size_and_name(tmp_path, shot, capfd):
    paths = tmp_path / "a.b.jpg", tmp_path / "c.tif", tmp_path / "c.png"
    for path, image in zip(
        paths, (shot.frame.left, shot.frame.left[:251, :333], shot.frame.left), strict=True
    ):
        cv2.imwrite(str(path), image)
    assert call("segment", *paths[:2], "--out", tmp_path / "out") == 0
    whole, part = (cv2.imread(str(tmp_path / "out" / name), -1) for name in ("a.b.png", "c.png"))
    assert (whole.shape, part.shape) == ((480, 640), (251, 333))
    assert (whole[:20] == 4).mean() > 0.95
    assert "both be written to c.png" in refusal(
        capfd, "segment", *paths, "--out", tmp_path / "out"
    )


def test_the_runtime_imports_neither_ros_nor_torch_and_help_imports_nothing_heavy():
    script = (
        "import sys, mars_terrain_perception.cli.main; assert 'numpy' not in sys.modules;"
        "from mars_terrain_perception import pipeline, simulation;"
        "from mars_terrain_perception.messages import outputs, pairing;"
        "assert not {'rclpy', 'torch', 'offline_training'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
