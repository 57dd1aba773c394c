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


def write_result(
    result: Result, route: Route | None, settings: Settings, title: str, out: Path
) -> None:
    """Encoding lets go of the interpreter, so it goes on while the overview is drawn."""
    with ThreadPoolExecutor(1) as pool:
        written = [pool.submit(write, result, out) for write in (_write_images, _write_points)]
        _write_reports(result, route, settings, out)
        write_image(out / "overview.png", draw_overview(result, route, settings.rover, title))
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
    shares = np.bincount(match.reason.ravel(), minlength=len(Reason)) / match.reason.size
    summary = {
        "package_version": __version__,
        **asdict(result.rig),
        "disparity_range": result.disparity_range,
        "density": match.density,
        "reasons": {reason.name.lower(): shares[reason] for reason in Reason},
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
    cloud = point_cloud(result, result.ground.map_from_camera if result.ground else None)
    cloud = cloud[np.isfinite(cloud["z"])]
    floats, octets = ("x", "y", "z"), ("red", "green", "blue", "label")
    vertices = np.empty(len(cloud), [(n, "<f4") for n in floats] + [(n, "u1") for n in octets])
    for name in (*floats, *octets):
        vertices[name] = cloud[name if name in (*floats, "label") else "rgb"]
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment metres, in the {'map' if result.ground else 'left camera'} frame",
        f"element vertex {len(vertices)}",
        *(f"property float {name}" for name in floats),
        *(f"property uchar {name}" for name in octets),
        "end_header\n",
    ]
    with (out / "points.ply").open("wb") as file:
        file.writelines(["\n".join(header).encode(), vertices.data])
