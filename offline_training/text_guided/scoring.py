"""The scores of a text run, a text bundle or a terrain model, each asked for every class."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mars_terrain_perception import TerrainQuery
from mars_terrain_perception.errors import InputError
from mars_terrain_perception.networks.manifest import read_manifest
from mars_terrain_perception.results import Array

from ..common.evaluation import interval, resampled
from ..common.runs import RECORD
from ..datasets import conequest
from ..datasets.frames import Frames
from ..terrain import scoring as terrain
from .counts import blank_when_absent, count, iou
from .recipe import Recipe
from .runs import load_run, phrasings_of
from .task import predict

Prompt = tuple[str, str]  # a class, and a text that means it


@dataclass(frozen=True)
class Answerer:
    masks: Callable[[Array, Sequence[Prompt]], Iterable[Array]]  # for each frame, one per prompt
    size_px: int
    reads: bool = True  # a terrain model is told the class itself
    accepts: Callable[[str], bool] = lambda text: True


def open_model(folder: Path) -> Answerer:
    """A bundle goes through the code that runs it on a rover, and a run through torch."""
    if (folder / RECORD).exists():
        run = load_run(folder)
        run.network.to("cuda" if torch.cuda.is_available() else "cpu")
        return Answerer(
            lambda images, asked: predict(run.network, images, run.embed([t for _, t in asked])),
            run.recipe.size_px,
        )
    return _text_bundle(folder) if read_manifest(folder).task == "text" else _terrain(folder)


def _text_bundle(folder: Path) -> Answerer:
    query = TerrainQuery(folder, device="cpu")

    def masks(images: Array, asked: Sequence[Prompt]) -> Iterable[Array]:
        for view in map(query.encode, images):
            yield np.stack([query.answer(view, text) for _, text in asked])

    def accepts(text: str) -> bool:
        try:
            query.understand(text)
        except InputError:
            return False
        return True

    size_px = read_manifest(folder).graphs["encode"].inputs[0].shape[-1]
    return Answerer(masks, size_px, accepts=accepts)


def _terrain(folder: Path) -> Answerer:
    model = terrain.open_model(folder)

    def masks(images: Array, asked: Sequence[Prompt]) -> Iterable[Array]:
        if unknown := [name for name, _ in asked if name not in model.classes]:
            raise InputError(f"{folder}: it has no class '{unknown[0]}'")
        ids = np.array([model.classes.index(name) for name, _ in asked])[:, None, None]
        return (labels == ids for labels in model.label(images))

    return Answerer(masks, model.size_px, reads=False)


def wordings(recipe: Recipe) -> dict[str, list[Prompt]]:
    """Each class's name, and the two sets of phrasings that are held out of training."""
    splits = phrasings_of(recipe)
    names = [(name, texts[0]) for name, texts in splits.pop("train").classes.items()]
    return {"names": names} | {
        f"{split}_phrasings": [(name, t) for name, texts in held.classes.items() for t in texts]
        for split, held in splits.items()
    }


def tally(model: Answerer, frames: Frames, asked: Sequence[Prompt]) -> Array:
    """The counts of `counts.count`."""
    classes = list(dict.fromkeys([*frames.classes, *(name for name, _ in asked)]))
    meant = [classes.index(name) for name, _ in asked]
    return count(model.masks(frames.images, asked), frames.labels, meant)


def by_class(totals: Array, asked: Sequence[Prompt]) -> dict[str, Array]:
    """The mean IoU of each labelled class's prompts, and the `mean` of those."""
    names, ious = np.array([name for name, _ in asked]), iou(totals)
    scores = {name: ious[..., names == name].mean(-1) for name, _ in asked}
    scores = {name: value for name, value in scores.items() if np.isfinite(value).any()}
    return scores | {"mean": np.ma.masked_invalid(list(scores.values())).mean(0)} if scores else {}


def summarise(counts: Array, stations: Sequence[str], asked: Sequence[Prompt]) -> dict[str, Any]:
    drawn = by_class(resampled(counts, stations), asked)
    names = np.array([name for name, _ in asked])
    return {
        "iou": {name: round(float(v), 2) for name, v in by_class(counts.sum(0), asked).items()},
        "interval": {name: interval(np.ma.filled(v, np.nan)) for name, v in drawn.items()},
        "blank_when_absent": {n: blank_when_absent(counts[:, names == n]) for n, _ in asked}
        | {"all": blank_when_absent(counts)},
    }


def _scores(
    model: Answerer, frames: Frames, asked: Sequence[Prompt], regions: Mapping[str, str]
) -> dict[str, Any]:
    refused = [text for _, text in asked if not model.accepts(text)]
    if not (asked := [prompt for prompt in asked if prompt[1] not in refused]):
        return {"refused": refused}
    counts, stations = tally(model, frames, asked), np.array(frames.stations)
    scores = summarise(counts, frames.stations, asked) | {"refused": refused}
    if regions:
        places = np.array([regions[name] for name in frames.names])
        scores["regions"] = {
            place: summarise(counts[places == place], list(stations[places == place]), asked)
            for place in sorted(set(places.tolist()))
        }
    return scores


def evaluate(folder: Path, data: Path, recipe: Recipe) -> dict[str, dict[str, Any]]:
    """For each split that is held out and each wording, in percent."""
    model, sets = open_model(folder), wordings(recipe)
    regions = conequest.regions(data) if (data / conequest.INDEX).exists() else {}
    return {
        split: {
            wording: _scores(model, frames, asked, regions)
            for wording, asked in sets.items()
            if model.reads or wording == "names"
        }
        for split, frames in terrain.held_out_splits(
            data, model.size_px, recipe.validation_share
        ).items()
    }
