"""MTSNet with each part left out, at equal budgets, beside a terrain model.

An arm whose counts are in OUT is not trained again.
"""

import argparse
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

ARMS: dict[str, dict[str, object]] = {
    "full": {},
    "no-blank-pairs": {"blank_pairs": False},
    "no-adapters": {"adapter_width": 0},
    "no-local-cnn": {"local_cnn": False},
}
COMMON = slice(3)  # soil, bedrock and sand: five test frames hold all the rock


def save_counts(model: Path, recipe: Recipe, data: Path, path: Path) -> None:
    """Each model is given the frames at its own size."""
    answerer, names = scoring.open_model(model), scoring.wordings(recipe)["names"]
    splits = held_out_splits(data, answerer.size_px, recipe.validation_share)
    counts = {split: scoring.tally(answerer, frames, names) for split, frames in splits.items()}
    np.savez(path, allow_pickle=False, **counts)


def print_tables(names: list[str], recipe: Recipe, data: Path, out: Path) -> None:
    """Intervals resample stations, the same ones for every arm. Gains are over the first."""
    for split, frames in held_out_splits(data, recipe.size_px, recipe.validation_share).items():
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="AI4MARS")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--recipe", default="mtsnet", help="of one epoch, so that none is picked")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--terrain", type=Path, default=SHIPPED_MODELS / "terrain")
    options = parser.parse_args()
    data, out = options.data, options.out
    recipe = read_recipe(Recipe(), "text", options.recipe, {})
    for arm in options.arms:
        if not (out / f"{arm}.npz").exists():
            train(Job(read_recipe(Recipe(), "text", options.recipe, ARMS[arm]), [data], out / arm))
            save_counts(out / arm, recipe, data, out / f"{arm}.npz")
    save_counts(options.terrain, recipe, data, out / "terrain.npz")
    print_tables([*options.arms, "terrain"], recipe, data, out)


if __name__ == "__main__":
    main()
