"""`segment`: each image's terrain classes."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial

from ..camera.folders import name_outputs
from ..export.staging import write_image
from ..results import Array
from ..terrain import TerrainSegmenter
from .images import for_each_image
from .options import read_settings


def main(options: Namespace) -> None:
    settings = read_settings(options)
    sources = name_outputs(options.images, options.out, ".png")
    segmenter = TerrainSegmenter(settings.terrain.model, settings.threads, settings.device)
    in_tiles = partial(segmenter.segment_in_tiles, tile_px=options.tile)
    label: Callable[[Array], Array] = in_tiles if options.tile else segmenter.segment
    for_each_image(sources, options.out, settings.threads, label, write_image)
    legend = ", ".join(f"{label} {name}" for label, name in enumerate(segmenter.classes))
    print(f"Wrote {len(sources)} to {options.out}: {legend}, 255 no label")
