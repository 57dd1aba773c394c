"""`mars-train`: one subcommand per job. A job imports its libraries only when it runs."""

import argparse
import sys

from mars_terrain_perception.errors import InputError

from .alignment import commands as alignment
from .prepare import commands as prepare
from .rocks import commands as rocks
from .terrain import commands as terrain
from .text_guided import commands as text_guided
from .virtual_views import commands as virtual_views


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="mars-train", description="Train and score networks.")
    jobs = parser.add_subparsers(dest="job", required=True)
    for commands in (terrain, prepare, virtual_views, rocks, alignment, text_guided):
        commands.add_jobs(jobs)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except ModuleNotFoundError as error:
        print(f"mars-train: {error}; run pip install '.[train]' in the checkout", file=sys.stderr)
        return 1
    except (InputError, OSError) as error:
        print("mars-train:", *str(error).split(), file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
