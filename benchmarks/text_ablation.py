"""MTSNet with each part left out, at equal budgets, beside a terrain model. It wants a GPU.

python -m benchmarks.text_ablation AI4MARS OUT [TERRAIN_BUNDLE]
An arm whose counts are in OUT is not trained again.
"""

import sys
from pathlib import Path

import numpy as np

from mars_terrain_perception.networks.manifest import SHIPPED_MODELS
from offline_training.common.evaluation import interval, resampled
from offline_training.common.recipes import read_recipe
from offline_training.terrain.scoring import held_out_splits
from offline_training.text_guided import scoring
from offline_training.text_guided.counts import blank_when_absent, iou
from offline_training.text_guided.recipe import Recipe
from offline_training.text_guided.train import Job, train

RECIPE = read_recipe(Recipe(), "text", "mtsnet", {})  # one epoch: validation picks nothing
ARMS: dict[str, dict[str, object]] = {
    "full": {},
    "no-blank-pairs": {"blank_pairs": False},
    "no-adapters": {"adapter_width": 0},
    "no-local-cnn": {"local_cnn": False},
}
COMMON = slice(3)  # soil, bedrock and sand: five test frames hold all the rock


def save_counts(model: Path, data: Path, path: Path) -> None:
    answerer, names = scoring.open_model(model), scoring.wordings(RECIPE)["names"]
    splits = held_out_splits(data, RECIPE.size_px, RECIPE.validation_share)
    counts = {split: scoring.tally(answerer, frames, names) for split, frames in splits.items()}
    np.savez(path, allow_pickle=False, **counts)


def run_arm(name: str, data: Path, out: Path) -> None:
    train(Job(read_recipe(Recipe(), "text", "mtsnet", ARMS[name]), [data], out / name))
    save_counts(out / name, data, out / f"{name}.npz")


def print_tables(names: list[str], data: Path, out: Path) -> None:
    """Intervals resample stations, the same ones for every arm."""
    for split, frames in held_out_splits(data, RECIPE.size_px, RECIPE.validation_share).items():
        counts = np.array([np.load(out / f"{name}.npz")[split] for name in names])
        drawn = iou(resampled(counts, frames.stations))[..., COMMON].mean(-1)
        print(f"\n| {split} | {' | '.join(frames.classes)} | Mean of three | Gain | Blank |")
        for name, own, means in zip(names, counts, drawn, strict=True):
            scores = iou(own.sum(0))
            gain = (scores - iou(counts[0].sum(0)))[COMMON].mean()
            cells = [f"{score:.1f}" for score in scores]
            for value, draws in ((scores[COMMON].mean(), means), (gain, means - drawn[0])):
                cells.append("{:.1f} ({:.1f} to {:.1f})".format(value, *interval(draws)))
            print(f"| {name} | {' | '.join(cells)} | {blank_when_absent(own):.1f}% |")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    data, out, terrain, *_ = (*map(Path, sys.argv[1:]), SHIPPED_MODELS / "terrain")
    for arm in ARMS:
        if not (out / f"{arm}.npz").exists():
            run_arm(arm, data, out)
    save_counts(terrain, data, out / "terrain.npz")
    print_tables([*ARMS, "terrain"], data, out)
