"""`mars-train`: one subcommand per job."""

import argparse
import json
import sys
from pathlib import Path

from mars_terrain_perception.errors import InputError

from .recipe import SHIPPED_RECIPES, read_recipe


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="mars-train", description="Train and score networks.")
    jobs = parser.add_subparsers(dest="job", required=True)
    terrain = jobs.add_parser("terrain", help="train, export and score a terrain model")
    terrain.add_argument("--out", type=Path, required=True, help="a run found here is resumed")
    scoring = jobs.add_parser("evaluate", help="score a terrain bundle")
    scoring.add_argument("bundle", type=Path)
    for job in (terrain, scoring):
        job.add_argument("--data", type=Path, required=True, help="AI4Mars's root folder")
        job.add_argument("--recipe", type=Path, default=SHIPPED_RECIPES / "terrain.yaml")
    options = parser.parse_args(arguments)
    try:
        recipe = read_recipe(options.recipe)
        from .terrain.train import evaluate, train

        if options.job == "terrain":
            print(f"Wrote {train(recipe, options.data, options.out)}")
        else:
            print(json.dumps(evaluate(options.bundle, recipe, options.data), indent=2))
    except ModuleNotFoundError as error:
        print(f"mars-train: {error}; run pip install '.[train]' in the checkout", file=sys.stderr)
        return 1
    except (InputError, OSError) as error:
        print(f"mars-train: {error}", file=sys.stderr)
        return 1
    return 0
