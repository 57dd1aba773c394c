"""The files that `run` and `demo` write."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from .. import __version__
from ..cloud import point_cloud
from ..kernels.layout import Reason
from ..results import CostMap, Result
from ..rocks.abundance import measured_area_m2
from ..settings import Settings
from .overview import Route, draw_overview
from .staging import write_image

FORMAT_VERSION = 1
BAND_PX = 1 << 16


def write_result(
    result: Result, route: Route | None, settings: Settings, title: str, out: Path
) -> None:
    """Encoding lets go of the interpreter, so it goes on while the overview is drawn."""
    with ThreadPoolExecutor(2) as pool:
        written = [pool.submit(write, result, out) for write in (_write_images, _write_points)]
        write_image(out / "overview.png", draw_overview(result, route, settings.rover, title))
        _write_reports(result, route, settings, out)
        for job in written:
            job.result()


def _write_images(result: Result, out: Path) -> None:
    assert result.match
    images = {
        "left": result.left,
        "right": result.right,
        "labels": result.labels,
        "rocks": result.rock_mask,
        "confidence": result.match.confidence,
        "reason": result.match.reason,
    } | {f"query_{name}": mask * np.uint8(255) for name, mask in result.masks.items()}
    for name, image in images.items():
        assert image is not None
        write_image(out / f"{name}.png", image)
    Image.fromarray(result.match.disparity).save(out / "disparity.tiff")


def _write_reports(result: Result, route: Route | None, settings: Settings, out: Path) -> None:
    match, cost_map, rocks = result.match, result.cost_map, result.rocks
    assert match and cost_map and rocks is not None  # noqa: PT018
    write_json(out / "rocks.json", {"rocks": [asdict(rock) for rock in rocks]})
    _write_map(cost_map, out)
    if route:
        goal, path = route
        told = {
            "goal_m": goal,
            "status": path.status,
            "message": path.message,
            "length_m": path.length_m,
        }
        write_json(out / "path.json", {**told, "poses": path.poses.tolist()})
    summary = {
        "package_version": __version__,
        **asdict(result.rig),
        "disparity_range": result.disparity_range,
        "density": match.density,
        "reasons": {
            reason.name.lower(): np.count_nonzero(match.reason == reason.value) / match.reason.size
            for reason in Reason
        },
        "row_offset_px": match.row_offset_px,
        "classes": result.classes,
        "prompts": [asdict(prompt) for prompt in result.prompts],
        "rock_count": len(rocks),
        "measured_area_m2": measured_area_m2(cost_map, rocks),
        "up_source": result.ground.up_source if result.ground else None,
        "up_is_gravity": bool(result.ground and result.ground.up_source == "attitude"),
        "map_from_camera": result.ground.map_from_camera.tolist() if result.ground else None,
        "trusted_range_m": result.trusted_range_m,
        "rover": asdict(settings.rover),
        "warnings": result.warnings,
        "backend": result.backend,
        "timings_ms": result.timings_ms,
    }
    write_json(out / "summary.json", summary)


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1) + "\n")


def _write_map(cost_map: CostMap, out: Path) -> None:
    """In the format of Nav2's map_server, whose first row is the greatest y."""
    write_image(out / "map.pgm", cost_map.cost[::-1])
    description = {
        "image": "map.pgm",
        "mode": "raw",
        "resolution": cost_map.grid.cell_m,
        "origin": [*cost_map.grid.corner_m, 0.0],
        "negate": 0,
        "occupied_thresh": 0.99,
        "free_thresh": 0.01,
    }
    (out / "map.yaml").write_text(
        yaml.safe_dump(description, sort_keys=False, default_flow_style=None)
    )


def _write_points(result: Result, out: Path) -> None:
    """In bands that stay in the cache. The label takes the colour's spare byte."""
    assert result.disparity is not None
    ahead, ground = result.disparity > np.float32(result.rig.offset_px), result.ground
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment metres, in the {'map' if ground else 'left camera'} frame",
        f"element vertex {np.count_nonzero(ahead)}",
        *(f"property float {name}" for name in "xyz"),
        *(f"property uchar {name}" for name in ("red", "green", "blue", "label")),
        "end_header\n",
    ]
    step = max(BAND_PX // result.rig.width, 1)
    with (out / "points.ply").open("wb") as file:
        file.write("\n".join(header).encode())
        for rows in (slice(top, top + step) for top in range(0, len(ahead), step)):
            band = point_cloud(result, ground.map_from_camera if ground else None, rows)
            band["rgb"] |= band["label"] << 24
            file.write(band.view("V16, V4")["f0"][ahead[rows]].data)
