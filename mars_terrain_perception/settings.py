"""Every setting, once. ROS parameters, `--set` and the reference page derive from these."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .errors import InputError, naming
from .schema import check_version, read_yaml, update

FORMAT_VERSION = 1
ROVERS = Path(__file__).parent / "rovers"
# How a running node takes a change: at its next frame, by starting an empty map, or not at all.
LIVE, NEW_MAP, FIXED = "live", "new map", "fixed"


def setting(default: Any, meaning: str, *allowed: Any, change: str = NEW_MAP) -> Any:
    """`allowed` is the least and greatest number, or the choices of text."""
    metadata = {"meaning": meaning, "allowed": allowed, "change": change}
    return field(default=default, metadata=metadata)


class Checked:
    """A dataclass of settings that refuses values outside what each allows."""

    def __post_init__(self: Any) -> None:
        for item in dataclasses.fields(self):
            value, allowed = getattr(self, item.name), item.metadata.get("allowed")
            if not allowed:
                continue
            text = isinstance(item.default, str)
            if not (value in allowed if text else allowed[0] <= value <= allowed[1]):
                raise InputError(f"setting '{item.name}' must be {limits(item)}, not {value!r}")


def limits(item: dataclasses.Field[Any]) -> str:
    return (" or " if isinstance(item.default, str) else " to ").join(
        map(str, item.metadata["allowed"])
    )


@dataclass(frozen=True)
class CameraSettings(Checked):
    nearest_range_m: float = setting(
        0.0,
        "The nearest depth searched, which sets the disparity range. 0 is four baselines",
        *(0, 1000),
        change=LIVE,
    )
    scale: float = setting(1.0, "The rectified view's size relative to the input's", 0.05, 1)
    baseline_m: float = setting(0.0, "Replaces the calibration's baseline. 0 keeps it", 0, 1000)


@dataclass(frozen=True)
class ClassPenalties(Checked):
    small_jump: int = setting(
        15, "Penalty for 1 px (P1) in half census bits; twice along rows", 0, 75
    )
    large_jump: int = setting(110, "Penalty for any larger change (P2)", 0, 150)
    support: int = setting(1, "Least support: 0 a pixel, 1 3 x 3 px, 2 the coarser levels", 0, 2)


@dataclass(frozen=True)
class StereoSettings(Checked):
    steering: str = setting(
        "semantic",
        "What steers the penalties: classes and edges, edges alone, or nothing",
        *("semantic", "edges", "plain"),
    )
    unlabelled: ClassPenalties = ClassPenalties()
    classes: dict[str, ClassPenalties] = field(
        default_factory=lambda: {
            "soil": ClassPenalties(20, 120, 1),
            "bedrock": ClassPenalties(18, 110, 1),
            "sand": ClassPenalties(28, 140, 2),
            "rock": ClassPenalties(15, 100, 1),
        }
    )
    label_cost: int = setting(4, "Added to a match between pixels of different classes", 0, 30)
    min_evidence: int = setting(6, "How much better than chance a match's surroundings fit", 0, 60)
    uniqueness: int = setting(2, "The margin that a match needs over any other disparity", 0, 100)
    speckle_px: int = setting(45, "Smaller patches of disparity are dropped", 0, 10_000)
    full_search: bool = setting(False, "No pyramid: a slow reference, for up to 253 disparities")


@dataclass(frozen=True)
class TerrainSettings(Checked):
    enabled: bool = setting(
        True, "False is geometry only: no network runs, and nothing has a class"
    )
    model: str = setting("", "A bundle's folder, from mars-train. Empty is the shipped model")


@dataclass(frozen=True)
class QuerySettings(Checked):
    prompts: tuple[str, ...] = setting(
        (), "Terrain to find, in words: each is TEXT or TEXT = COST, with 1 lethal", change=LIVE
    )
    model: str = setting("", "A text model's folder, from mars-train. Empty is the shipped model")
    encoder: str = setting(
        "", "The text encoder's folder, for new wording. Empty fetches the one that the model names"
    )


@dataclass(frozen=True)
class PlannerSettings(Checked):
    margin_m: float = setting(
        0.08, "Kept between the footprint and any hazard or unseen cell", 0, 5, change=LIVE
    )
    cost_weight: float = setting(
        2.0, "Extra metres worth driving to avoid 1 m of the worst graded cost", 0, 100, change=LIVE
    )
    goal_tolerance_m: float = setting(
        0.5, "How far from a blocked goal a path may end", 0, 10, change=LIVE
    )
    blind_zone_m: float = setting(
        5.0, "The most unseen ground that a start may cross to reach the view", 0, 20, change=LIVE
    )


@dataclass(frozen=True)
class RockSettings(Checked):
    min_height_m: float = setting(0.08, "Lower rocks are not listed", 0.01, 10)
    detector: bool = setting(True, "False finds rocks by geometry alone")
    model: str = setting("", "The detector's bundle, from mars-train. Empty is the shipped one")
    min_score: float = setting(0.45, "A detection with less confidence is dropped", 0, 1)


@dataclass(frozen=True)
class ClassCost(Checked):
    cost: float = setting(0.0, "The least cost of this class: 0 free, 1 lethal", 0, 1)


@dataclass(frozen=True)
class MapSettings(Checked):
    cell_m: float = setting(0.1, "A cell's side", 0.02, 1)
    range_m: float = setting(15.0, "From the camera to each edge of the map", 1, 100)
    classes: dict[str, ClassCost] = field(
        default_factory=lambda: {
            "soil": ClassCost(0.0),
            "bedrock": ClassCost(0.1),
            "sand": ClassCost(0.5),
            "rock": ClassCost(0.6),
            "far": ClassCost(0.0),
            "rover": ClassCost(0.5),  # as sand: it may be ground that the model has mistaken
        }
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.range_m > 1000 * self.cell_m:
            raise InputError("the map is limited to 2000 cells a side: raise map.cell_m")


@dataclass(frozen=True)
class RoverSettings(Checked):
    max_step_m: float = setting(0.15, "A higher step or deeper hole is lethal", 0.01, 10)
    max_slope_deg: float = setting(20.0, "A steeper slope is lethal", 1, 89)
    max_roughness_m: float = setting(0.06, "Greater RMS relief over 0.5 m is lethal", 0.005, 10)
    radius_m: float = setting(
        0.35, "Of the round footprint, about the base frame", 0.05, 10, change=FIXED
    )
    body_front_m: float = setting(0.0, "The body's reach ahead of the rover frame's origin", 0, 20)
    body_back_m: float = setting(0.0, "Its reach behind", 0, 20)
    body_width_m: float = setting(0.0, "Its width. Points in the body are left out", 0, 20)
    mask: str = setting("", "An image of the rectified left view, white where it shows the rover")


@dataclass(frozen=True)
class Settings(Checked):
    threads: int = setting(0, "For all libraries. 0 is every core; the node leaves some", 0, 64)
    device: str = setting(
        "auto", "auto takes a GPU that passes a check against the CPU", *("auto", "cpu", "cuda")
    )
    camera: CameraSettings = CameraSettings()
    stereo: StereoSettings = StereoSettings()
    terrain: TerrainSettings = TerrainSettings()
    query: QuerySettings = QuerySettings()
    rocks: RockSettings = RockSettings()
    map: MapSettings = MapSettings()
    rover: RoverSettings = RoverSettings()
    planner: PlannerSettings = PlannerSettings()

    @property
    def own_bundles(self) -> list[Path]:
        """The models that stand in for shipped ones."""
        return [Path(part.model) for part in (self.terrain, self.rocks, self.query) if part.model]


@dataclass(frozen=True)
class NodeSettings(Checked):
    autostart: bool = setting(
        True, "False leaves the transitions to a lifecycle manager", change=FIXED
    )
    rectified: bool = setting(True, "Subscribe to image_rect; false takes and rectifies image_raw")
    compressed: bool = setting(False, "Subscribe to each image's /compressed topic: JPEG or PNG")
    max_skew_s: float = setting(
        0.01, "The most that a pair's two stamps may differ", 0, 10, change=LIVE
    )
    map_frame: str = setting(
        "terrain_ground", "The map's frame until there is a pose, under the camera's"
    )
    odom_frame: str = setting("odom", "The level frame that the map accumulates in", change=FIXED)
    base_frame: str = setting(
        "base_link", "The rover's frame: x ahead, z up, near the ground", change=FIXED
    )
    max_pose_age_s: float = setting(
        0.15, "The furthest that a transform may be from an image in time", 0, 10, change=LIVE
    )
    map_timeout_s: float = setting(
        2.0,
        "With no new map for this long, the map and path are withdrawn",
        0.1,
        3600,
        change=FIXED,
    )
    rover: str = setting("", "A shipped rover whose limits replace the defaults", change=FIXED)
    overlay_period_s: float = setting(
        1.0, "Between overlays, by the images' stamps", 0, 3600, change=LIVE
    )
    overlay_width_px: int = setting(640, "A wider view is shrunk to this", 64, 16384, change=LIVE)
    overlay_quality: int = setting(60, "The overlay's JPEG quality", 1, 100, change=LIVE)


def limits_in_use(rover: RoverSettings, trusted_range_m: float) -> str:
    return (
        f"limits: steps of {rover.max_step_m:g} m, slopes of {rover.max_slope_deg:g} degrees, "
        f"roughness of {rover.max_roughness_m:g} m, a footprint of radius {rover.radius_m:g} m; "
        f"this rig is trusted to {trusted_range_m:.1f} m"
    )


def flatten(node: Any, prefix: str = "") -> Iterator[tuple[str, Any, dataclasses.Field[Any]]]:
    """Each setting's dotted name, value and definition."""
    for item in dataclasses.fields(node):
        name, value = prefix + item.name, getattr(node, item.name)
        if isinstance(value, dict):
            for key, entry in value.items():
                yield from flatten(entry, f"{name}.{key}.")
        elif dataclasses.is_dataclass(value):
            yield from flatten(value, name + ".")
        else:
            yield name, value, item


def reference_table() -> str:
    """The table of docs/settings.md."""
    lines = ["| Name | Default | Allowed | Change | Meaning |", "|---|---|---|---|---|"]
    for name, value, item in (*flatten(Settings()), *flatten(NodeSettings(), "node.")):
        allowed = limits(item) if item.metadata["allowed"] else ""
        meaning = "" if name.startswith("stereo.classes") else item.metadata["meaning"]
        change = item.metadata["change"]
        lines.append(f"| `{name}` | `{json.dumps(value)}` | {allowed} | {change} | {meaning} |")
    return "\n".join(lines)


def load_settings(
    *files: Path | str, rover: str = "", changes: Mapping[str, Any] | None = None
) -> Settings:
    """The defaults, then a shipped rover's limits, YAML files, and changes by dotted name."""
    known = {path.stem: path for path in ROVERS.glob("*.yaml")}
    if rover and rover.lower() not in known:
        raise InputError(f"unknown rover '{rover}'; known: {', '.join(sorted(known))}")
    settings = Settings()
    for path in ([known[rover.lower()]] if rover else []) + list(files):
        content = read_yaml(Path(path))
        with naming(path):
            check_version(content.pop("format_version", FORMAT_VERSION), FORMAT_VERSION)
            settings = update(settings, content)
    return update(settings, changes or {})
