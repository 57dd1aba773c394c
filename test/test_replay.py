"""`simulate` and `replay`, as a user runs them."""

import functools
import gc
import json
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import Executor
from html.parser import HTMLParser
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from rosbags.interfaces import QosDurability
from rosbags.rosbag2 import Reader
from support import bags, rigs
from support.bags import IMAGE, MS, write_mcap, write_ros1, write_ros2

from mars_terrain_perception.cli.main import main
from mars_terrain_perception.messages.outputs import OUTPUTS, image
from mars_terrain_perception.replay import job, player, writing
from mars_terrain_perception.simulation import navcam, photograph

QUICK = "--set", "terrain.enabled=false", "--set", "map.range_m=6"


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    path = tmp_path_factory.mktemp("simulated") / "drive"
    assert main(["simulate", "--seed", "1000", "--frames", "5", "--out", str(path)]) == 0
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def wall(tmp_path):
    return write_ros2(tmp_path / "wall", bags.walls(3))


def replay(bag, out, *arguments, status=0):
    assert main(["replay", str(bag), "--out", str(out), *map(str, arguments)]) == status
    return json.loads((out / "summary.json").read_text()) if status != 1 else None


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def error_line(capsys):
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_a_simulated_drive_is_scored_and_comes_out_the_same_twice(drive, out):
    summary = replay(drive, out, "--min", "hazard_recall=0.85", "--max", "bad_2=0.03")
    counts = [summary[key] for key in ("format_version", "frames", "posed", "dropped", "warnings")]
    assert counts == [1, 5, 5, 0, []]
    assert summary["density"] > 0.85
    assert set(summary["scored_frames"].values()) == {5}
    scores = summary["scores"]
    assert min(scores["hazards_barred"], scores["safe_drivable"]) > 0.95
    assert scores["rock_precision"] > 0.5
    assert scores["rock_ap"] > 0.2
    assert summary["iou"]["soil"] > 0.3

    first = contents(out / "outputs")
    assert replay(drive, out, "--set", "threads=1")["scores"] == scores
    assert contents(out / "outputs") == first
    assert sorted(path.name for path in out.iterdir()) == ["outputs", "report.html", "summary.json"]

    messages = bags.read(out / "outputs")
    default = {f"/{topic}" for topic in OUTPUTS} - {"/depth", "/points2"}
    assert set(messages) == default | {"/tf", "/tf_static", "/terrain/label_info"}
    assert [grid.header.frame_id for grid in messages["/traverse/cost"]] == ["odom"] * 5
    assert len(messages["/rocks/detections_3d"][-1].detections) > 5
    with Reader(out / "outputs") as reader:
        latched = {
            link.topic
            for link in reader.connections
            if link.ext.offered_qos_profiles[0].durability == QosDurability.TRANSIENT_LOCAL
        }
    assert latched == {"/traverse/cost", "/terrain/label_info", "/tf_static"}


def test_truth_is_scaled_with_the_view(drive, out):
    assert replay(drive, out, "--set", "camera.scale=0.5")["scores"]["bad_2_matched"] < 0.01


def test_simulate_replaces_only_its_own_bag(drive, wall, tmp_path, capsys):
    small = ["simulate", "--frames", "1", "--size", "64", "48", "--out"]
    annotated = shutil.copytree(drive, tmp_path / "annotated")
    (annotated / "notes.txt").write_text("mine")
    for place in (wall, annotated, annotated / "notes.txt"):
        before = contents(tmp_path)
        assert main([*small, str(place)]) == 1
        assert "simulate did not write" in error_line(capsys)
        assert contents(tmp_path) == before
    (annotated / "notes.txt").unlink()
    assert main([*small, str(annotated)]) == 0
    assert [left.width for left in bags.read(annotated)["/left/image_rect"]] == [64]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["annotated", "wall"]


@pytest.mark.parametrize(
    ("write", "names"), [(write_ros1, "/{}/image_raw"), (write_mcap, "/{}/image_rect/compressed")]
)
def test_a_wall_is_at_5_m_in_every_frame(write, names, tmp_path, out):
    entries = bags.walls(4, names)
    late_info = [entry for entry in entries if "info" not in entry[1]] + entries[-4::2]
    replay(write(tmp_path / "bag", late_info), out, *QUICK, "--outputs", "depth")
    messages = bags.read(out / "outputs")
    assert set(messages) == {"/depth"}
    depths = [np.nanmedian(bags.pixels(message)) for message in messages["/depth"]]
    assert depths == pytest.approx([5] * 4, abs=0.05)


def test_bad_frames_are_counted_with_their_reasons(tmp_path, out, capsys):
    entries = bags.walls(7)  # each frame is the left's info and image, then the right's
    entries[1][3]["height"] = 999
    entries[9] = (*entries[9][:3], b"\0\1\0\0rubbish")
    entries[13][3]["encoding"] = "h264"
    del entries[19]
    summary = replay(write_ros2(tmp_path / "bag", entries), out, *QUICK)
    assert (summary["frames"], summary["dropped"]) == (3, 4)
    reasons = ("truncated", "not a whole sensor_msgs/Image", "'h264'", "has none on /right/image")
    told = capsys.readouterr().err
    for drop, reason, at_s in zip(
        sorted(summary["drops"], key=lambda drop: drop["first_s"]),
        reasons,
        (0, 0.2, 0.3, 0.4),
        strict=True,
    ):
        assert (drop["count"], drop["first_s"]) == (1, at_s)
        assert reason in drop["reason"]
        assert reason in told


def test_a_truncated_bag_says_so_everywhere(tmp_path, out, capsys):
    path = write_mcap(tmp_path / "cut.mcap", bags.walls(10))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 52 // 100])
    summary = replay(path, out, *QUICK, "--max", "truncated=0", status=3)
    assert (summary["frames"], summary["truncated"]) == (5, True)
    assert "cut.mcap is truncated" in capsys.readouterr().err
    assert "cut.mcap is truncated" in (out / "report.html").read_text()


@pytest.fixture(scope="module")
def level(flat):
    return photograph(flat, navcam(160, 120))


def moving(shot, late_ns, times_ms=(1000, 1500, 2000)):
    entries = []
    for metres, time_ms in enumerate(times_ms):
        matrix, frame = shot.world_from_camera.copy(), shot.frame
        matrix[0, 3] = metres
        entries += [
            *bags.stereo(time_ms * MS, (frame.left, frame.right), frame.cameras),
            bags.pose(time_ms * MS, matrix, late_ns),
        ]
    return entries


def test_a_transform_recorded_just_after_its_image_places_it(level, tmp_path, out):
    assert replay(write_ros2(tmp_path / "a", moving(level, 80 * MS)), out, *QUICK)["posed"] == 3
    corners = [grid.info.origin.position.x for grid in bags.read(out / "outputs")["/traverse/cost"]]
    assert corners == pytest.approx([-6, -5, -4])
    entries = [*moving(level, 300 * MS), (1200 * MS, "/tf", bags.TF, {})]
    assert replay(write_ros2(tmp_path / "b", entries), out, *QUICK)["posed"] == 0


def test_the_imu_gives_the_slope_that_planar_odometry_hides(flat, tmp_path, out):
    level = photograph(flat, navcam(320, 240))
    up = level.world_from_camera[:3, :3].T @ cv2.Rodrigues(np.radians([0, 25, 0]))[0][:, 2]
    reading = {"linear_acceleration": dict(zip("xyz", 3.7 * up, strict=True))}
    imu = 990 * MS, "/imu/data", "sensor_msgs/Imu", {"header": bags.header(990 * MS), **reading}
    bag = write_ros2(tmp_path / "bag", [imu, *moving(level, 0, [1000])])

    def lethal_share(*arguments):
        replay(bag, out, *QUICK, *arguments)
        cost = bags.read(out / "outputs")["/traverse/cost"][0].data
        return np.mean(cost[cost >= 0] == 100)

    assert lethal_share() == 0
    assert lethal_share("--imu", "/imu/data") > 0.9


def test_the_node_s_parameter_file_is_taken(tmp_path, out):
    entries = bags.walls(2)
    for entry in entries[3::4]:
        entry[3]["header"]["stamp"]["nanosec"] += 30 * MS
    bag = write_ros2(tmp_path / "bag", entries)
    (tmp_path / "rover.yaml").write_text("""
        /**:
          ros__parameters: {use_sim_time: true, node: {max_skew_s: 0.04}, map.range_m: 9}
        rig:
          terrain_perception:
            ros__parameters:
              camera: {baseline_m: 0.5}
              qos_overrides: {/depth: {publisher: {depth: 1}}}
        controller_server:
          ros__parameters: {controller_frequency: 20.0}
    """)
    arguments = "--settings", tmp_path / "rover.yaml", "--set", "node.map_frame=here", *QUICK
    summary = replay(bag, out, *arguments, "--rover", "perseverance", "--outputs", "all")
    assert summary["changed_settings"]["rover.max_step_m"] > 0.15
    assert summary["changed_settings"]["map.range_m"] == 6
    messages = bags.read(out / "outputs")
    assert np.nanmedian(bags.pixels(messages["/depth"][1])) == pytest.approx(10, abs=0.1)
    assert messages["/traverse/cost"][0].header.frame_id == "here"


def test_one_s_own_truth_is_scored_and_a_score_without_truth_fails(tmp_path, out, capsys):
    depth_m = np.full(bags.SIZE[::-1], np.nan, np.float32)
    depth_m[20:100, 40:80], depth_m[20:100, 80:120] = 5, 2
    entries = [
        *bags.walls(3),
        (1250 * MS, "/rig/truth/depth", IMAGE, image(depth_m, bags.header(1100 * MS))),
        (1260 * MS, "/rig/truth/depth", IMAGE, image(depth_m[:50], bags.header(1200 * MS))),
    ]
    bag = write_ros2(tmp_path / "bag", entries)
    summary = replay(bag, out, *QUICK, "--max", "bad_2=0.6", "--min", "frames=3")
    assert summary["scores"]["bad_2"] == pytest.approx(0.5, abs=0.01)
    assert summary["scored_frames"] == {"/rig/truth/depth": 1}
    assert "it is 160 x 50, but the view is 160 x 120" in capsys.readouterr().err
    summary = replay(bag, out, *QUICK, "--max", "bad_2=0.4", "--min", "miou=0", status=3)
    assert [entry["passed"] for entry in summary["thresholds"]] == [False, False]
    assert "miou could not be computed" in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--min", "iou=0.5"), "names: frames"),
        (("--max", "bad_2=5"), "a share from 0 to 1"),
        (("--min", "miou=nan"), "a share from 0 to 1"),
        (("--outputs", "cloud"), "unknown output 'cloud'"),
        (("--set", "node.max_skew=1"), "the nearest is 'node.max_skew_s'"),
        (
            ("--left", "/right/image_rect", "--right", "/left/image_rect"),
            "no frame could be processed: the eyes are swapped",
        ),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(arguments, message, wall, out, capsys):
    replay(wall, out, *QUICK, *arguments, status=1)
    assert message in error_line(capsys)
    assert contents(out) == {}


def test_an_output_never_replaces_an_input_or_another_s_folder(wall, tmp_path, capsys):
    bag = wall.rename(tmp_path / "outputs")
    other = write_mcap(tmp_path / "other.mcap", bags.walls(1))
    before = contents(tmp_path)
    replay(bag, tmp_path, status=1)
    assert "an output would replace it" in error_line(capsys)
    replay(other, tmp_path, status=1)
    assert "replay did not write" in error_line(capsys)
    assert contents(tmp_path) == before


def test_ctrl_c_leaves_the_earlier_output(wall, out, monkeypatch):
    replay(wall, out, *QUICK)
    before = contents(out)
    monkeypatch.setattr(job, "report", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    assert main(["replay", str(wall), "--out", str(out), *QUICK, "--outputs", "depth"]) == 130
    assert contents(out) == before


def test_a_full_disk_is_named_and_leaves_the_earlier_output(wall, out, monkeypatch, capsys):
    replay(wall, out, *QUICK)
    before = contents(out)

    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("rosbags.rosbag2.Writer.write", fail)
    assert main(["replay", str(wall), "--out", str(out), *QUICK]) == 1
    assert "No space left" in capsys.readouterr().err
    assert contents(out) == before


def test_a_kill_leaves_the_earlier_output_and_needs_no_ros(wall, tmp_path, out, capsys):
    replay(wall, out, *QUICK)
    before, stuck = contents(out), tmp_path / "stuck"
    script = f"""if True:
        import pathlib, sys, time
        sys.modules.update(rclpy=None, sensor_msgs=None, torch=None)
        from mars_terrain_perception.cli.main import main
        from mars_terrain_perception.replay import job
        job.report = lambda *_: (pathlib.Path({str(stuck)!r}).touch(), time.sleep(600))
        main(sys.argv[1:])"""
    process = subprocess.Popen([sys.executable, "-c", script, "replay", wall, "--out", out, *QUICK])
    try:
        while not stuck.exists():
            assert process.poll() is None
            time.sleep(0.05)
        replay(wall, out, *QUICK, status=1)
        assert "another run is writing there" in capsys.readouterr().err
    finally:
        process.kill()
        process.wait()
    assert before.items() < contents(out).items()
    replay(wall, out, *QUICK)
    assert contents(out).keys() == before.keys()


class SlowestThread(Executor):
    """Does a job only when it is waited for."""

    def submit(self, *call):
        return SimpleNamespace(result=functools.partial(*call))


def test_a_bag_ten_times_longer_takes_the_same_memory(level, tmp_path, out, monkeypatch):
    """At their greatest while the bag plays. Each frame is 115 kB, and each result 0.6 MB.

    The writer lags as far as it may. Left to the scheduler, threads' peaks coincide by chance,
    and more often in a longer bag.
    """
    monkeypatch.setattr(writing, "ThreadPoolExecutor", lambda _: SlowestThread())
    play, peaks = player.Player.play, []

    def traced(*arguments):
        gc.collect()
        tracemalloc.start()
        play(*arguments)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    monkeypatch.setattr(player.Player, "play", traced)
    truth = image(navcam(160, 120).depth_m(level.disparity), {})
    for frames in (1, 25, 250):  # the first loads the kernels
        times_ms = range(1000, 1000 + 100 * frames, 100)
        entries = moving(level, 0, times_ms)
        entries += [
            (t * MS, "/truth/depth", IMAGE, truth | {"header": bags.header(t * MS)})
            for t in times_ms
        ]
        bag = write_ros2(tmp_path / str(frames), sorted(entries, key=lambda entry: entry[0]))
        summary = replay(bag, out, *QUICK, "--set", "threads=1")
        assert summary["scored_frames"] == {"/truth/depth": frames}
        assert (out / "report.html").read_text().count("<img") <= 1 + 3 * 12
    assert peaks[2] < peaks[1] + 1e6


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_a_report_that_needs_no_other_file(tmp_path, out):
    space, frame = "/<script>alert(1)</script>é", '"><iframe onload="x">'
    entries = bags.walls(2, space + "/{}/image_rect")[:-1]
    bag = write_mcap(tmp_path / "<b>drive.mcap", entries)
    replay(bag, out, *QUICK, "--set", f"node.map_frame='{frame}'")
    page = Page((out / "report.html").read_text())
    assert not page.tags & {"script", "iframe", "onload", "b", "link"}
    for text in (f"has none on {space}/right/image_rect", f"Cost in {frame}", "of <b>drive.mcap"):
        assert text in page.text
    assert [link[:11] for link in page.links] == ["data:image/"] * 4


@pytest.mark.parametrize(
    ("text", "eyes"), [(rigs.ost, rigs.rig()), (rigs.kalibr, rigs.rig(True, (400, 280)))]
)
def test_a_bag_without_camera_info_takes_a_calibration_file(text, eyes, tmp_path, out, capsys):
    entries = [
        (MS, f"/cam{n}/image_raw", IMAGE, image(cv2.imread(str(path), 0), bags.header(MS)))
        for n, path in enumerate(rigs.save_images(eyes, tmp_path))
    ]
    bag = write_ros1(tmp_path / "bag", entries)
    file = tmp_path / ("ost.txt" if text is rigs.ost else "camchain.yaml")
    file.write_text(text(eyes))
    replay(bag, out, *QUICK, status=1)
    assert "give --calibration" in error_line(capsys)
    summary = replay(bag, out, *QUICK, "--calibration", file)
    assert summary["density"] > 0.4
    assert [entry["reason"][:12] for entry in summary["warnings"]] == ["no transform"]
    ground = bags.read(out / "outputs")["/tf"][0].transforms[0].transform.translation
    assert np.linalg.norm([ground.x, ground.y, ground.z]) == pytest.approx(rigs.HEIGHT_M, abs=0.01)
