from pathlib import Path

import pytest

from mars_terrain_perception import InputError, Settings, load_settings
from mars_terrain_perception.settings import reference_table


def test_a_rover_then_a_file_then_changes_each_override_the_last(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "rover: {max_slope_deg: 25, max_step_m: 3e-1}\nmap.classes.ice.cost: 1\n"
    )
    settings = load_settings(
        tmp_path / "a.yaml", rover="perseverance", changes={"rover.max_slope_deg": 12}
    )
    assert (
        settings.rover.max_slope_deg,
        settings.rover.max_step_m,
        settings.rover.body_width_m,
    ) == (12, 0.3, 2.9)
    assert (settings.map.classes["ice"].cost, settings.map.classes["sand"].cost) == (1, 0.5)
    assert "ice" not in Settings().map.classes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rover: {max_step: 1}", "nearest is 'rover.max_step_m'"),
        ("rover:\n  max_step_m: 0,2", "must be a number, not '0,2'"),
        ("rover: {max_step_m: .nan}", "must be a number"),
        (f"rover: {{max_step_m: {10**400}}}", "must be a number"),
        ("rover: {max_step_m: -1}", "must be 0.01 to 10"),
        ("stereo: {steering: canny}", "semantic or edges or plain"),
        ("stereo: {speckle_px: yes}", "whole number"),
        ("threads: 1\nthreads: 2", "'threads' is repeated"),
        ("rover: {max_step_m: 1}\nrover.max_step_m: 2", "given twice"),
        ("map: {range_m: 100, cell_m: 0.02}", "2000 cells"),
        ("format_version: 2", "format version 2"),
        ("rover: 3", "must hold"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(tmp_path / "a.yaml")


def test_the_reference_page_is_current():
    assert reference_table() in (Path(__file__).parents[1] / "docs/settings.md").read_text()


def test_a_leading_zero_is_not_octal(tmp_path):
    (path := tmp_path / "settings.yaml").write_text("stereo: {speckle_px: 010}")
    assert load_settings(path).stereo.speckle_px == 10
