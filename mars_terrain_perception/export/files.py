"""The files that `run` and `demo` write."""

import json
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
    match, labels, cost_map, rocks = result.match, result.labels, result.cost_map, result.rocks
    assert match and labels is not None and cost_map and rocks is not None  # noqa: PT018
    for name, image in (
        ("left", result.left),
        ("right", result.right),
        ("labels", labels),
        ("confidence", match.confidence),
        ("reason", match.reason),
    ):
        write_image(out / f"{name}.png", image)
    for name, mask in result.masks.items():
        write_image(out / f"query_{name}.png", mask * np.uint8(255))
    Image.fromarray(match.disparity).save(out / "disparity.tiff")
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
    _write_points(result, out / "points.ply")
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
    write_image(out / "overview.png", draw_overview(result, route, settings.rover, title))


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


def _write_points(result: Result, path: Path) -> None:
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
    path.write_bytes("\n".join(header).encode() + vertices.tobytes())
