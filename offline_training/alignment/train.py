"""The job `align`: the stages in order, on a user's folders."""

from collections.abc import Sequence
from pathlib import Path

import torch

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.results import Array

from ..datasets.rocks import RockFrame, load_rocks
from . import runs, stages
from .judge import QualityNet
from .prompts import Prompts
from .recipe import Recipe
from .sam import Sam
from .scoring import HeldOut, percent


def with_rocks(root: Path, split: str, needed: bool = True) -> list[RockFrame]:
    frames = [frame for frame in load_rocks(root, split) if len(frame.boxes)]
    if needed and not frames:
        raise InputError(f"{root}: no image in its {split} split has a rock")
    return frames


def _stored_pairs(run: Path, pool: Prompts) -> stages.Pairs:
    stored = {name: each.to(pool.boxes.device) for name, each in runs.read(run, "select").items()}
    if stored.keys() == set(stages.Pairs._fields):
        pairs = stages.Pairs(**stored)
        within = pairs.places.max() < len(pool)
        if within and torch.allclose(pool.boxes[pairs.places], pairs.boxes, atol=0.01):
            return pairs
    raise InputError(f"{runs.stage_file(run, 'select')}: these are not pairs on the images given")


def align(
    recipe: Recipe,
    data: Path,
    target: tuple[Sequence[Array], Sequence[Array]] | None,
    run: Path,
    wanted: Sequence[str],
) -> dict[str, object]:
    """`target` is unlabelled images and their boxes; without it the training images stand in.

    Returns what each stage scored on the validation split, if there is one.
    """
    frames, validation = with_rocks(data, "train"), with_rocks(data, "validation", needed=False)
    sam = Sam(recipe)
    if "tune" not in wanted:
        runs.restore(run, "tune", sam.decoder)
    if target is None or wanted[0] in ("tune", "judge"):
        rocks = sam.rocks(frames, mirror=True)
    if wanted[-1] in ("select", "prefer"):
        pool = sam.prompts(*target, mirror=True) if target else rocks.prompts
    held_out = HeldOut(sam, validation) if validation else None
    report: dict[str, object] = {}

    def score(name: str, model: Sam) -> None:
        if held_out:
            report[name] = percent(held_out.masks(model))

    if "tune" in wanted:
        score("plain", sam)
        sam = stages.tune(sam, rocks, recipe)
        runs.store(run, "tune", sam.decoder.state_dict(), recipe)
    score("tune", sam)
    if "judge" in wanted:
        judge = stages.train_judge(*stages.examples(sam, rocks, recipe), recipe)
        runs.store(run, "judge", judge.state_dict(), recipe)
        if held_out:
            report["judge"] = percent(held_out.judges(sam, {"judge": judge})["judge"])
    if "select" in wanted:
        judge = QualityNet(pool.embeddings[0].shape[1]).to(sam.device).eval()
        runs.restore(run, "judge", judge)
        pairs = stages.select(stages.pair_up(sam, judge, pool), recipe)
        runs.store(run, "select", pairs._asdict(), recipe)
        least = round(float(pairs.uncertainty.min()), 3)
        report["select"] = {"boxes": len(pool), "pairs": len(pairs.boxes), "threshold": least}
    if "prefer" in wanted:
        sam = stages.prefer(sam, pool, _stored_pairs(run, pool), recipe)
        runs.store(run, "prefer", sam.decoder.state_dict(), recipe)
        score("prefer", sam)
    return report
