"""One pair through the pipeline and the planner, and onto disk."""

import math
import sys
from argparse import Namespace
from pathlib import Path

from ..camera.frame import StereoFrame
from ..errors import InputError
from ..export.files import write_result
from ..export.overview import Route
from ..export.staging import staged
from ..pipeline import Pipeline
from ..planning import Planner
from ..results import Result
from ..settings import Settings, limits_in_use
from ..terrain.prompts import describe


class Job:
    """What a command does to each of its pairs."""

    def __init__(self, settings: Settings, options: Namespace) -> None:
        if not all(map(math.isfinite, options.goal or ())):
            raise InputError("--goal must be two finite numbers")
        self.settings = settings
        self._goal = (options.goal[0], options.goal[1]) if options.goal else None
        self._pipeline = Pipeline(settings)
        named = [*options.settings, *(getattr(options, "calibration", None) or ())]
        self.inputs = [Path(path) for path in (*named, settings.rover.mask) if path]

    def compute(self, frame: StereoFrame) -> tuple[Result, Route | None]:
        result = self._pipeline.process(frame)
        if not (self._goal and result.cost_map):
            return result, None
        cost, grid = result.cost_map.cost, result.cost_map.grid
        return result, (self._goal, Planner(self.settings).plan(cost, grid, (0, 0, 0), self._goal))

    def leftovers(self, out: Path) -> list[str]:
        """Warnings about files in `out` that this job does not replace."""
        written = {f"query_{prompt.name}.png" for prompt in self._pipeline.prompts}
        written |= {"path.json"} if self._goal else set()
        found = sorted((*out.glob("path.json"), *out.glob("query_*.png")))
        return [f"{path} is from an earlier run" for path in found if path.name not in written]


def run_pair(
    frame: StereoFrame, settings: Settings, title: str, options: Namespace, images: list[Path]
) -> None:
    job = Job(settings, options)
    result, route = job.compute(frame)
    with staged(options.out, [*images, *job.inputs]) as folder:
        write_result(result, route, settings, title, folder)
    for warning in (*job.leftovers(options.out), *result.warnings):
        print(f"warning: {warning}", file=sys.stderr)
    print(limits_in_use(settings.rover, result.trusted_range_m))
    for prompt in result.prompts:
        print(describe(prompt))
    if route:
        print(route[1].message)
    print(f"Wrote {options.out / 'overview.png'} and the files beside it")
