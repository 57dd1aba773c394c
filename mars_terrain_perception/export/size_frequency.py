"""The rock size-frequency plot: cumulative fractional area against diameter."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ..results import Array
from ..rocks.abundance import model_cover
from ..settings import RockSettings

MODEL_COVERS = (0.05, 0.1, 0.2, 0.3, 0.4)
WIDTH_PER_HEIGHT = 2  # of a typical rock
ROCK_COLOUR = "#d55e00"


def draw_size_frequency(
    diameter_m: Array, cover: Array, settings: RockSettings, title: str, path: Path
) -> None:
    figure = Figure(figsize=(7.5, 6), dpi=140)
    axes = figure.add_axes((0.115, 0.085, 0.865, 0.865))
    least_m, most_m = 0.04, max(4, 1.3 * diameter_m.max(initial=0))
    along_m = np.geomspace(least_m, most_m, 200)
    for total in MODEL_COVERS:
        curve = model_cover(total, along_m)
        label = "Golombek and Rapp's model, by total cover" if total == MODEL_COVERS[0] else None
        axes.plot(along_m, curve, color="0.55", lw=1, label=label)
        axes.text(1.04 * least_m, curve[0], f"{total:.0%}", va="bottom", size=8, color="0.35")
    axes.step(diameter_m, cover, ".-", where="post", color=ROCK_COLOUR, ms=4, label="Measured")
    label = f"Incomplete: rocks under {settings.min_height_m:g} m tall are not listed"
    axes.axvspan(0, WIDTH_PER_HEIGHT * settings.min_height_m, color="0.93", zorder=0, label=label)
    axes.set(
        xscale="log",
        yscale="log",
        xlim=(least_m, most_m),
        ylim=(min(1e-4, cover.min(initial=1) / 2), max(1, 1.3 * cover.max(initial=0))),
        xlabel="Diameter (m)",
        ylabel="Share of the ground under rocks at least that wide",
    )
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
    axes.grid(color="0.88", lw=0.6)
    axes.set_title(title, loc="left", size=11)
    axes.legend(loc="lower left", fontsize=9)
    figure.savefig(path)
