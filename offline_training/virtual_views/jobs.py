"""What `mars-train reconstruct` and `mars-train views` do."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from mars_terrain_perception.cli.options import read_changes
from mars_terrain_perception.errors import InputError, naming
from mars_terrain_perception.export.files import write_json
from mars_terrain_perception.export.staging import staged
from mars_terrain_perception.schema import read_yaml, update
from mars_terrain_perception.terrain import TerrainSegmenter

from ..common.commands import check_empty
from .dataset import split, write_dataset
from .pictures import Photo
from .poses import write_poses
from .reconstruction import Reconstruction, gather, predict
from .settings import ViewSettings
from .sheets import mesh_photos
from .sources import FLAT, Source, is_plain_folder, read_source

RECIPES = Path(__file__).parents[1] / "configs"


def make_views(options: Namespace) -> None:
    settings = _begin(options)
    source = read_source(options, settings)
    training, validation = split(source.photos, settings)
    parts, classes, origin = _assemble(source, training, options, settings)
    with staged(options.out) as folder:
        summary = write_dataset(parts, validation, classes, origin, settings, folder)
    train, held = summary["train"], summary["validation"]
    if source.geometry == FLAT:
        print("The images were laid on level ground: their views have no relief")
    if not held["real_patches"] and settings.validation_share:
        _warn("nothing is held out for validation, which needs label images at two stations")
    if train["views"] < summary["views_wanted"]:
        _warn(
            f"only {train['views']} of {summary['views_wanted']} views saw enough labelled "
            "ground: see sampling.min_covered and patches.min_labelled"
        )
    print(
        f"Training: {train['real_patches']} real patches, {train['virtual_patches']} from "
        f"{train['views']} virtual views, and {train['pairs']} pairs. "
        f"Validation: {held['real_patches']} real patches\nWrote {options.out}"
    )


def reconstruct(options: Namespace) -> None:
    from .export import class_colours, write_reconstruction

    if is_plain_folder(options):
        raise InputError(
            f"{options.source}: single images have no relief to reconstruct; "
            "pass a folder of stereo pairs with --labels"
        )
    settings = _begin(options)
    source = read_source(options, settings)
    parts, classes, origin = _assemble(source, source.photos, options, settings)
    described = []
    with staged(options.out) as folder:
        for n, part in enumerate(parts):
            sheets = part.sheets or mesh_photos(part.photos, settings.mesh.step_px, strict=True)
            if not sheets:
                raise InputError(f"{part.photos[0].name}: too few depths for a mesh")
            name, photos = f"part_{n:03}", [] if part.sheets else part.photos
            sizes = write_reconstruction(sheets, classes, settings.mesh.cell_m, folder / name)
            if photos:
                write_poses(photos, folder / name / "poses.yaml")
            described.append({"folder": name, "images": [p.name for p in photos], **sizes})
        summary = {**origin, "classes": class_colours(classes), "parts": described}
        write_json(folder / "reconstruction.json", summary)
    if len(parts) > 1 and not options.register:
        _warn(f"nothing places the {len(parts)} parts in one frame: see --register and --poses")
    print(f"Parts: {len(parts)}. Faces: {sum(part['faces'] for part in described)}")
    print(f"Wrote {options.out}")


def _begin(options: Namespace) -> ViewSettings:
    check_empty(options.out)
    shipped = RECIPES / ("views-flat.yaml" if is_plain_folder(options) else "views.yaml")
    changes = read_yaml(recipe := options.recipe or shipped)
    with naming(recipe):
        settings = update(ViewSettings(), changes)
    return update(settings, read_changes(options))


def _assemble(
    source: Source, photos: list[Photo], options: Namespace, settings: ViewSettings
) -> tuple[list[Reconstruction], list[str], dict[str, Any]]:
    """The labelled parts, their classes, and where their geometry and labels came from."""
    for name, why in source.skipped.items():
        print(f"skipped {name}: {why}", file=sys.stderr)
    if options.register:
        from .registration import register

        photos = register(photos)
    parts, classes = gather(photos), source.classes
    if options.register and len(parts) > 1:
        _warn(f"too few tie points join the stations: they stay in {len(parts)} parts")
    if source.sheets:
        from .mesh_files import with_stand_ins

        parts = [with_stand_ins(source.sheets, options.source.stem, settings)]
    labelled_by = ["label images"] if classes else []
    if options.predict is not None:
        segmenter = TerrainSegmenter(options.predict)
        classes = classes or segmenter.classes
        if not set(classes) & set(segmenter.classes):
            raise InputError(f"the model's classes, {segmenter.classes}, are not among the labels'")
        parts = [predict(part, segmenter, classes) for part in parts]
        labelled_by.append("model")
    origin = {"geometry": source.geometry, "labelled_by": labelled_by, "skipped": source.skipped}
    return parts, classes, origin


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)
