import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from support import rigs
from support.pairs import save_pair

from benchmarks.data import DATA
from mars_terrain_perception.cli.main import main
from mars_terrain_perception.results import CostMap, Grid, Rock
from mars_terrain_perception.rocks.abundance import measured_area_m2, measured_cover, model_cover

NAMES = ("0001", "=1+1,\N{LATIN SMALL LETTER E WITH ACUTE}")


@pytest.fixture
def images(tmp_path, shot):
    folder = tmp_path / "images"
    folder.mkdir()
    for path in save_pair(shot.frame, folder):
        for name in NAMES:
            shutil.copy(path, folder / f"{name}_{path.name}")
        path.unlink()
    return folder


def run(folder, *more, out=None):
    out = out or folder / "out"
    assert main(["run", str(folder), "--out", str(out), *map(str, more)]) == 0
    return json.loads((out / "summary.json").read_text())


def test_a_folder_gives_each_pair_s_files_and_one_table(images, tmp_path, capfd):
    (images / "cut_left.png").write_bytes(b"")
    for name in ("cut_right.png", "alone_left.png"):
        shutil.copy(images / "0001_left.png", images / name)
    summary = run(images)
    assert [each["image"] for each in summary["skipped"]] == [
        *("alone_left.png", "cut_left.png", "cut_right.png")
    ]
    assert "truncated, or not an image" in summary["skipped"][1]["reason"]
    assert "skipped alone_left.png: no other image" in capfd.readouterr().err

    pair = [str(images / f"0001_{eye}.png") for eye in ("left", "right")]
    assert main(["run", *pair, "--out", str(tmp_path / "one")]) == 0
    for path in (tmp_path / "one").iterdir():
        mine = (images / "out/pairs/0001_left" / path.name).read_bytes()
        assert mine == path.read_bytes() or path.name == "summary.json"

    rocks = json.loads((tmp_path / "one/rocks.json").read_text())["rocks"]
    with (images / "out/rocks.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == summary["rock_count"] == 2 * len(rocks) > 20
    assert (rows[0]["left_image"], rows[-1]["left_image"]) == (
        "0001_left.png",
        f"./{NAMES[1]}_left.png",
    )
    assert [float(rows[3][key]) for key in ("x_m", "y_m", "z_m", "width_m")] == pytest.approx(
        [*rocks[3]["position_m"], rocks[3]["width_m"]], abs=1e-4
    )
    discs_m2 = sum(np.pi / 4 * rock["width_m"] ** 2 for rock in rocks)
    assert summary["rock_cover"] == pytest.approx(2 * discs_m2 / summary["measured_area_m2"])
    assert summary["format_version"] == 1
    assert cv2.imread(str(images / "out/size_frequency.png")).std() > 10


def test_only_whole_results_of_the_same_inputs_and_settings_are_reused(images, tmp_path):
    def reused(*more):
        return [pair["reused"] for pair in run(images, *more)["pairs"]]

    assert reused() == [False, False]
    table = (images / "out/rocks.csv").read_bytes()
    assert reused("--set", "threads=1") == [True, True]
    (images / "out/pairs/0001_left/points.ply").write_bytes(b"ply")
    assert reused() == [False, True]
    (images / "out/pairs/0001_left/receipt.json").unlink()
    assert reused() == [False, True]
    assert (images / "out/rocks.csv").read_bytes() == table

    image = cv2.imread(str(images / "0001_right.png"), 0)
    cv2.imwrite(str(images / "0001_right.png"), image ^ 1)
    assert reused() == [False, True]
    (images / f"{NAMES[1]}_left.png").unlink()
    assert reused() == [True]
    calibration = images / "right.yaml"
    calibration.write_text(calibration.read_text().replace("-192.6", "-192.9"))
    assert reused() == [False]
    assert reused("--goal", 4, 0) == [False]
    mask = tmp_path / "mask.png"
    for level in (0, 1):
        cv2.imwrite(str(mask), np.full_like(image, level))
        assert reused("--goal", 4, 0, "--set", f"rover.mask={mask}") == [False]


def test_an_interrupted_run_keeps_its_finished_pairs(images, monkeypatch):
    def interrupt(_result, _route, _rover, title):
        if title.startswith("="):
            raise KeyboardInterrupt
        return np.zeros((1, 1), np.uint8)

    with monkeypatch.context() as patch:
        patch.setattr("mars_terrain_perception.export.files.draw_overview", interrupt)
        assert main(["run", str(images), "--out", str(images / "out")]) == 130
    assert {path.parent.name for path in (images / "out").rglob("*.*")} == {"0001_left"}
    assert [pair["reused"] for pair in run(images)["pairs"]] == [True, False]


@pytest.mark.parametrize("letters", ["AB", "BA"])
@pytest.mark.parametrize("one_file", [False, True])
def test_zhurong_s_left_eye_is_found_whichever_its_letter(tmp_path, letters, one_file):
    (tmp_path / "orientation.yaml").write_text(rigs.orientation(rigs.rig()))
    for letter, eye in zip(letters, rigs.rig(), strict=True):
        stem = f"HX1-Ro_GRAS_NaTeCam{letter}-F-001_SCI_N_20210701040000_20210701040000_00047"
        cv2.imwrite(str(tmp_path / f"{stem}.png"), eye.photograph())
        if not one_file:
            (tmp_path / f"{stem}.yaml").write_text(rigs.orientation([eye], [letter]))
    summary = run(tmp_path)
    assert f"NaTeCam{letters[0]}" in summary["pairs"][0]["left_image"]
    assert (summary["rock_count"], summary["rock_cover"]) == (0, 0)


def test_sibling_folders_share_the_calibration_above_them(tmp_path):
    (tmp_path / "camchain.yaml").write_text(rigs.kalibr(rigs.rig()))
    for name, eye in zip(("left", "right"), rigs.rig(), strict=True):
        (tmp_path / name).mkdir()
        cv2.imwrite(str(tmp_path / name / "1.png"), eye.photograph())
    (pair,) = run(tmp_path)["pairs"]
    assert (pair["folder"], pair["right_image"]) == ("pairs/left/1", "right/1.png")
    assert main(["segment", str(tmp_path), "--out", str(tmp_path / "classes")]) == 0
    written = {str(path.relative_to(tmp_path)) for path in tmp_path.glob("classes/**/*.png")}
    assert written == {"classes/left/1.png", "classes/right/1.png"}


@pytest.mark.parametrize(
    ("removed", "message"),
    [("*.png", "no images in it"), ("*_left.png", "no stereo pair"), ("*.yaml", "no calibration")],
)
def test_a_folder_that_gives_nothing_gets_one_line(images, capfd, removed, message):
    for path in images.glob(removed):
        path.unlink()
    assert main(["run", str(images), "--out", str(images / "out")]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert message in line
    assert not (images / "out").exists()


def test_cover_is_of_the_ground_that_was_measured():
    height_m = np.full((100, 100), np.nan)
    height_m[:20, :50] = 0
    cost_map = CostMap(height_m, Grid(0.1, 100), *[height_m] * 4)
    seen, half_hidden = (Rock((-2, y_m, 0), 1.0, 0.5, (0, 0, 1, 1)) for y_m in (-4, -3))
    assert measured_area_m2(cost_map, [seen]) == pytest.approx(10)
    assert measured_area_m2(cost_map, [half_hidden]) == pytest.approx(10 + np.pi / 8, abs=0.02)
    diameter_m, cover = measured_cover([1, 2], 10 * np.pi)
    assert [*diameter_m, *cover] == pytest.approx([2, 1, 0.1, 0.125])
    assert model_cover(0.1, np.array([0, 1])) == pytest.approx([0.1, 0.1 * np.exp(-3.31)])


@pytest.mark.data
def test_pds_products_are_paired_and_segmented_once_each(tmp_path):
    summary = run(DATA / "perseverance_navcam_pds", "--set", "camera.scale=0.5", out=tmp_path / "a")
    assert (len(summary["pairs"]), summary["skipped"]) == (1, [])
    assert summary["measured_area_m2"] > 5
    assert main(["segment", str(DATA / "pds3_single_frames"), "--out", str(tmp_path / "b")]) == 0
    (labels,) = (tmp_path / "b").iterdir()
    assert cv2.imread(str(labels), -1).shape == (1024, 1024)
