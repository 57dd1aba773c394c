"""The jobs `align` and `label`."""

import json
from argparse import Namespace
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from typing import Any

from mars_terrain_perception.cli.options import read_changes
from mars_terrain_perception.errors import InputError

from ..common.commands import add_recipe
from ..common.recipes import read_recipe
from .recipe import STAGES, Recipe


def add_jobs(jobs: Any) -> None:
    align = jobs.add_parser("align", help="align SAM with rock masks, by active preference")
    align.add_argument("--data", type=Path, required=True, help="a folder of images/ and masks/")
    align.add_argument("--out", type=Path, required=True, metavar="RUN")
    align.add_argument("--images", type=Path, nargs="+", help="unlabelled, for select and prefer")
    align.add_argument("--first", choices=STAGES, default="tune", help="go on from this stage")
    align.add_argument("--last", choices=STAGES, default="prefer", help="stop after this stage")
    add_recipe(align, "apas")
    align.set_defaults(run=_align)
    label = jobs.add_parser("label", help="draw rock masks on images with an aligned SAM")
    label.add_argument("folder", type=Path, metavar="RUN")
    label.add_argument("images", type=Path, nargs="+", help="files or folders")
    label.add_argument("--out", type=Path, required=True, help="gets images/ and masks/")
    label.add_argument("--stage", choices=("tune", "prefer"), default="prefer", help="use its SAM")
    label.set_defaults(run=_label)
    for job in (align, label):
        job.add_argument("--detector", type=Path, metavar="BUNDLE", help="not the shipped one")


def _recipe(options: Namespace) -> Recipe:
    """A later stage starts from the run's own, and may not change what earlier stages used."""
    from ..common.runs import RECORD, read_record

    if options.first == "tune":
        if (options.out / RECORD).exists():
            raise InputError(f"{options.out}: holds a run; choose another --out, or give --first")
        return read_recipe(Recipe(), "alignment", options.recipe, read_changes(options))
    before = read_record(options.out, Recipe())[0]
    recipe = read_recipe(before, "alignment", options.recipe, read_changes(options))
    for key in takewhile(STAGES[options.first].__ne__, asdict(recipe)):
        if key != "cache_gb" and getattr(recipe, key) != getattr(before, key):
            raise InputError(f"{options.out}: its earlier stages were run with another '{key}'")
    return recipe


def _align(options: Namespace) -> None:
    order = list(STAGES)
    if not (wanted := order[order.index(options.first) : order.index(options.last) + 1]):
        raise InputError(f"--first comes after --last; the stages are {', '.join(order)}")
    if options.detector and not options.images:
        raise InputError("--detector finds the boxes on --images, which is not given")
    recipe, target = _recipe(options), None
    from mars_terrain_perception.camera.folders import find_images

    from .labelling import detect
    from .train import align

    if options.images:
        found = detect(find_images(options.images, options.out), options.detector)
        if not (with_boxes := [(image, boxes) for image, boxes in found if len(boxes)]):
            raise InputError("the detector finds no rock on --images")
        target = [image for image, _ in with_boxes], [boxes for _, boxes in with_boxes]
    print(json.dumps(align(recipe, options.data, target, options.out, wanted), indent=2))


def _label(options: Namespace) -> None:
    from .labelling import label
    from .runs import load_sam

    sam = load_sam(options.folder, options.stage)
    count = label(sam, options.images, options.detector, options.out)
    print(f"Wrote {count} images and their masks to {options.out}")
