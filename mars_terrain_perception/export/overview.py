"""One figure of a result: classes, rocks, depth and the cost map."""

import warnings
from typing import Any

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch

from ..palette import CLASS_COLOURS, LETHAL_COLOUR, LOW_ROCK_COLOUR, UNKNOWN_COLOUR, rock_colour
from ..results import LETHAL, MAX_GRADED_COST, NO_LABEL, UNKNOWN, Array, Path, Result
from ..settings import RoverSettings

PATH_COLOUR = "#ff7bf5"
PICTURE_PX = 900
MAX_CAPTIONS = 14
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


Route = tuple[tuple[float, float], Path]  # a goal, and the path towards it


def draw_overview(result: Result, route: Route | None, rover: RoverSettings, title: str) -> Array:
    """A BGR image."""
    figure = Figure(figsize=(13, 10.4), dpi=140)
    canvas: Any = FigureCanvasAgg(figure)
    title = title.encode(errors="replace").decode()  # a file's name need not be UTF-8
    figure.text(0.5, 0.982, title, ha="center", va="center", size=12, parse_math=False)
    panels = [figure.add_axes((x, y, 0.41, 0.395)) for y in (0.545, 0.06) for x in (0.012, 0.53)]
    grey = _shrunk(result.left, cv2.INTER_AREA)
    # Mars frames are often dim. The stretch is for the picture alone.
    grey = np.dstack([grey / max(np.percentile(grey, 99.8), 1)] * 3).clip(0, 1).astype(np.float32)
    _draw_classes(panels[0], result, grey)
    _draw_rocks(panels[1], result, grey, rover)
    _draw_depth(panels[2], result, grey)
    _draw_map(panels[3], result, route, rover)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the font has no Chinese, for one
        canvas.draw()
    return cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2BGR)


def _shrunk(image: Array, interpolation: int = cv2.INTER_NEAREST) -> Array:
    scale = min(PICTURE_PX / max(image.shape), 1)
    size = [max(round(side * scale), 1) for side in image.shape[::-1]]
    return cv2.resize(image, size, interpolation=interpolation)


def _show(axes: Any, title: str, picture: Array, result: Result) -> None:
    extent = (-0.5, result.rig.width - 0.5, result.rig.height - 0.5, -0.5)
    axes.imshow((picture * 255).astype(np.uint8), extent=extent, interpolation="bilinear")
    axes.set_title(title, loc="left", size=11)
    axes.set_axis_off()


def _legend(axes: Any, entries: dict[str, Any], below: float = 0.0) -> None:
    patches = [
        Patch(facecolor=colour, edgecolor="0.4", label=name) for name, colour in entries.items()
    ]
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, -below), "ncols": min(len(patches), 6)}
    for text in axes.legend(handles=patches, frameon=False, fontsize=9, **place).get_texts():
        text.set_parse_math(False)


def _colour_bar(axes: Any, colours: ScalarMappable, label: str) -> Any:
    return axes.figure.colorbar(colours, cax=axes.inset_axes((1.015, 0, 0.025, 1)), label=label)


def _draw_classes(axes: Any, result: Result, grey: Array) -> None:
    assert result.labels is not None
    palette = np.array(
        [to_rgb(CLASS_COLOURS[i % len(CLASS_COLOURS)]) for i in range(256)], np.float32
    )
    palette[NO_LABEL] = 0
    _show(axes, "(a) Terrain classes", 0.62 * grey + 0.38 * palette[_shrunk(result.labels)], result)
    _legend(
        axes,
        dict(zip(result.classes, map(tuple, palette), strict=False)) or {"geometry only": "0.5"},
    )


def _draw_rocks(axes: Any, result: Result, grey: Array, rover: RoverSettings) -> None:
    rocks = result.rocks or []
    title = f"(b) Rocks within {result.trusted_range_m:.0f} m ({len(rocks)}): width by height"
    assert result.rock_mask is not None
    ids = _shrunk(result.rock_mask)
    colours = [rock_colour(rock.height_m, rover.max_step_m) for rock in rocks]
    tint = np.where(ids != cv2.erode(ids, CROSS), 1, 0.2) * (ids > 0)  # a line around each
    palette = np.array([to_rgb(colour) for colour in ("black", *colours)], np.float32)
    _show(axes, title, grey + tint[..., None] * (palette[ids] - grey), result)
    captions: list[tuple[float, float]] = []
    width, height = result.rig.width, result.rig.height
    for rock in sorted(rocks, key=lambda rock: -rock.box_px[2] * rock.box_px[3]):
        left, top, across, _ = rock.box_px
        x, y = np.clip(left + across / 2, 0.07 * width, 0.93 * width), top - 0.005 * height
        clear = all(abs(x - u) > 0.14 * width or abs(y - v) > 0.04 * height for u, v in captions)
        if clear and len(captions) < MAX_CAPTIONS:
            captions.append((x, y))
            size = f"{rock.width_m:.2f} \N{MULTIPLICATION SIGN} {rock.height_m:.2f} m"
            backing = {"fc": "black", "alpha": 0.6, "pad": 0.8, "lw": 0}
            axes.text(x, y, size, ha="center", va="bottom", size=7, color="white", bbox=backing)
    limit = f"{rover.max_step_m:g} m"
    _legend(axes, {f"{limit} or taller": LETHAL_COLOUR, f"under {limit}": LOW_ROCK_COLOUR})


def _draw_depth(axes: Any, result: Result, grey: Array) -> None:
    assert result.match
    depth_m = result.rig.depth_m(_shrunk(result.match.disparity))
    known = np.isfinite(depth_m)
    near_m, far_m = np.percentile(depth_m[known], (0.5, 97)) if known.any() else (1, 10)
    scale = LogNorm(near_m, np.clip(far_m, 2 * near_m, 25 * near_m))
    colours = ScalarMappable(scale, "turbo_r")
    picture = colours.to_rgba(np.where(known, depth_m, near_m))[..., :3] * (0.6 + 0.4 * grey)
    title = f"(c) Depth: {result.match.density:.0%} of pixels matched"
    _show(axes, title, np.where(known[..., None], picture, 0.5 * grey), result)
    bar = _colour_bar(axes, colours, "depth (m)")
    ticks = [m * 10.0**e for e in range(-2, 4) for m in (1, 2, 3, 5)]
    ticks = [tick for tick in ticks if scale.vmin <= tick <= scale.vmax]  # type: ignore[operator]
    bar.set_ticks(ticks, labels=[f"{tick:g}" for tick in ticks])
    bar.minorticks_off()
    _legend(axes, {"no match": "0.3"})


def _draw_map(axes: Any, result: Result, route: Route | None, rover: RoverSettings) -> None:
    assert result.cost_map
    cost, grid = result.cost_map.cost, result.cost_map.grid
    colours = ScalarMappable(Normalize(0, MAX_GRADED_COST), colormaps["viridis"])
    palette = colours.to_rgba(np.arange(256))[:, :3]
    palette[LETHAL], palette[UNKNOWN] = to_rgb(LETHAL_COLOUR), to_rgb(UNKNOWN_COLOUR)
    edges = (grid.corner_m[0], -grid.corner_m[0])
    axes.imshow(palette[cost.T], origin="lower", extent=edges * 2, interpolation="nearest")
    x, y = np.vstack([grid.centres_m(np.argwhere(cost != UNKNOWN)), (0, 0)]).T
    half_m = max(np.ptp(x), np.ptp(y) / 1.3, 2) * 0.54
    middle_x, middle_y = (x.min() + x.max()) / 2, (y.min() + y.max()) / 2
    axes.set(
        xlim=(middle_y + 1.3 * half_m, middle_y - 1.3 * half_m),
        ylim=(middle_x - half_m, middle_x + half_m),
        ylabel="ahead (m)",
        facecolor=UNKNOWN_COLOUR,
    )
    axes.set_xlabel("left (m)", loc="right")
    axes.plot(0, 0, "k^")
    entries = {"lethal": LETHAL_COLOUR, "unknown": UNKNOWN_COLOUR}
    if route:
        (ahead_m, left_m), path = route
        axes.plot(path.poses[:, 1], path.poses[:, 0], color=PATH_COLOUR, lw=2.2)
        axes.plot(left_m, ahead_m, "*", color=PATH_COLOUR, mec="black", ms=14)
        for x_m, y_m, _ in path.poses[-1:]:
            axes.add_artist(Circle((y_m, x_m), rover.radius_m, fill=False, ec=PATH_COLOUR))
        axes.text(0.01, 0.99, path.message, transform=axes.transAxes, va="top", size=8)
        entries["path"] = PATH_COLOUR
    limits = f"steps to {rover.max_step_m:g} m, slopes to {rover.max_slope_deg:g}\N{DEGREE SIGN}"
    axes.set_title(f"(d) Traverse cost: {limits}", loc="left", size=11)
    _colour_bar(axes, colours, "cost")
    _legend(axes, entries, 0.05)
