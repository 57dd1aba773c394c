"""The tables of docs/alignment.md, which are from the recipe `cpu`. The default wants a GPU.

python -m benchmarks.alignment OUT [--recipe cpu] [--set NAME=VALUE]
Each result is added to OUT/results.jsonl as it is made. If that is there, it is only printed.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mars_terrain_perception.cli.options import read_changes
from offline_training.alignment.recipe import OBJECTIVES, Recipe
from offline_training.cli import main as mars_train
from offline_training.common.evaluation import interval, resampled
from offline_training.common.recipes import read_recipe

from .data import DATA

MOST_ROCKS = 60  # in a frame. No MarsData frame has more; the simulator's wide views do
POOL = 1200  # the most unlabelled boxes: about as many as MarsData's, with their mirror images
DIRECTIONS = ("real", "real"), ("simulated", "real"), ("real", "simulated")
SWEEPS = {"kept_share": (1.0, 0.6, 0.15, 0.05), "beta": (0.02, 0.05, 0.25, 0.5)}
ALL_LABELS = "fine-tuned, given the target's labels"


def measure(
    recipe: Recipe, real: Path, simulated: Path, seeds: int, directions: Any = DIRECTIONS
) -> Iterator[dict[str, Any]]:
    """The most valuable results first."""
    import torch

    from offline_training.alignment import stages
    from offline_training.alignment.sam import Sam
    from offline_training.alignment.scoring import HeldOut
    from offline_training.alignment.train import with_rocks

    def near(root: Path, split: str) -> list[Any]:
        return [frame for frame in with_rocks(root, split) if len(frame.boxes) <= MOST_ROCKS]

    plain, roots = Sam(recipe), {"real": real, "simulated": simulated}
    frames = {name: near(root, "train") for name, root in roots.items()}
    rocks = {name: plain.rocks(each, mirror=True) for name, each in frames.items()}
    tests = {name: HeldOut(plain, near(root, "test")) for name, root in roots.items()}
    validation = HeldOut(plain, near(real, "validation"))
    untouched = {name: test.masks(plain) for name, test in tests.items()}
    scenes = np.unique([frame.scene for frame in frames["real"]], return_inverse=True)[1]
    scene_of_box = np.tile(scenes, 2)[rocks["real"].prompts.views.cpu()]

    def result(table: str, row: str, held_out: HeldOut, scores: Any, **more: float) -> Any:
        by_frame = {name: each.round(6).tolist() for name, each in scores.items()}
        return {"table": table, "row": row, "scenes": held_out.scenes, "scores": by_frame, **more}

    def aligned(table: str, row: str, held_out: HeldOut, trial: Any, **changes: Any) -> Any:
        reference, pool, judged, seeded = trial
        changed = replace(seeded, **changes)
        pairs = stages.select(judged, changed)
        scores = held_out.masks(stages.prefer(reference, pool, pairs, changed))
        least = float(pairs.uncertainty.min())
        return result(table, row, held_out, scores, pairs=len(pairs.boxes), threshold=least)

    trials = defaultdict(list)
    for source, target in directions:
        table, test = f"{source} to {target}", tests[target]
        for seed in range(seeds):
            seeded, random = replace(recipe, seed=seed), np.random.default_rng(seed)
            labelled, pool = rocks[source], rocks[target].prompts
            if source == target:  # half of the scenes lose their labels
                half = torch.from_numpy(random.permutation(scenes.max() + 1)[scene_of_box] % 2 == 0)
                labelled, pool = labelled[half], pool[~half]
            pool = pool[torch.from_numpy(random.permutation(len(pool))[:POOL])]
            reference = stages.tune(plain, labelled, seeded)
            yield result(table, "plain SAM", test, untouched[target])
            yield result(table, "fine-tuned", test, test.masks(reference))
            if target == "simulated":
                yield result(
                    "real to real", ALL_LABELS, tests[source], tests[source].masks(reference)
                )
            examples = stages.examples(reference, labelled, seeded)
            judges = {
                objective: stages.train_judge(*examples, replace(seeded, objective=objective))
                for objective in OBJECTIVES
            }
            for name, scores in test.judges(reference, judges).items():
                yield result(f"judges, {table}", name, test, scores)
            judged = stages.pair_up(reference, judges[recipe.objective], pool)
            trial = reference, pool, judged, seeded
            yield aligned(table, "DPO on random pairs", test, trial, selection="random")
            yield aligned(table, "DPO on selected pairs", test, trial)
            if target == "real":
                trials[f"sweeps on validation, {table}"].append(trial)
    for table, by_seed in trials.items():
        for trial in by_seed:
            yield result(table, "fine-tuned", validation, validation.masks(trial[0]))
            yield aligned(table, "the recipe", validation, trial)
            for key, values in SWEEPS.items():
                for value in values:
                    yield aligned(table, f"{key} {value}", validation, trial, **{key: value})


def _value(runs: list[dict[str, Any]], score: str) -> tuple[np.ndarray, np.ndarray]:
    """In percent: for each seed, and the seeds' mean for each resample of the scenes."""
    by_frame = np.array([run["scores"][score] for run in runs])
    totals, draws = by_frame.sum(1), resampled(by_frame[..., None], runs[0]["scenes"])[..., 0]
    by_seed, by_draw = (100 * each[..., 0] / each[..., 1].clip(1) for each in (totals, draws))
    return by_seed, by_draw.mean(0)


def _cells(runs: list[dict[str, Any]], baseline: list[dict[str, Any]] | None) -> dict[str, str]:
    cells = {"seeds": str(len(runs))}
    for key, digits in (("pairs", 0), ("threshold", 2)):
        if key in runs[0]:
            cells[key] = f"{np.mean([run[key] for run in runs]):.{digits}f}"
    for score in runs[0]["scores"]:
        by_seed, by_draw = _value(runs, score)
        low, high = interval(by_draw)
        cells[score] = f"{by_seed.mean():.1f} ± {by_seed.std():.1f} ({low:.1f} to {high:.1f})"
    if baseline and baseline is not runs:
        (ours, draws), (theirs, others) = (_value(r, "iou") for r in (runs, baseline[: len(runs)]))
        low, high = interval(draws - others)
        cells["iou over fine-tuned"] = f"{(ours - theirs).mean():+.2f} ({low:+.2f} to {high:+.2f})"
    return cells


def tables(results: Path) -> str:
    """The seeds' mean ± their deviation, with the 95% interval of that mean over scenes."""
    grouped: dict[str, Any] = defaultdict(lambda: defaultdict(list))
    for run in map(json.loads, results.read_text().splitlines()):
        grouped[run["table"]][run["row"]].append(run)
    lines = []
    for title, rows in grouped.items():
        cells = {row: _cells(runs, rows.get("fine-tuned")) for row, runs in rows.items()}
        columns = list(max(cells.values(), key=len))
        body = [[row, *(each.get(name, "") for name in columns)] for row, each in cells.items()]
        head = [[title, *columns], ["---"] * (1 + len(columns))]
        lines += [*(f"| {' | '.join(row)} |" for row in head + body), ""]
    return "\n".join(lines)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--real", type=Path, default=DATA / "marsdata")
    parser.add_argument("--simulated", type=Path, help="by default they are rendered into OUT")
    parser.add_argument("--recipe", default="apas")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    options = parser.parse_args(arguments)
    if not (results := options.out / "results.jsonl").exists():
        recipe = read_recipe(Recipe(), "alignment", options.recipe, read_changes(options))
        simulated = options.simulated or options.out / "simulated"
        if not simulated.exists():
            mars_train(["prepare", "simulated-rocks", f"--out={simulated}"])
        options.out.mkdir(parents=True, exist_ok=True)
        for made in measure(recipe, options.real, simulated, options.seeds):
            with results.open("a") as file:
                print(json.dumps(made), file=file)
    print(tables(results))


if __name__ == "__main__":
    main()
