"""`replay`: a bag through the node's code, with scores and a report."""

import sys
from argparse import Namespace
from pathlib import Path

from ..errors import InputError
from ..messages.parameters import Parameters
from ..replay.discovery import Choice
from ..replay.job import REPORT, Job, replay
from ..replay.parameters import dotted, read_parameters
from ..replay.report import headline
from ..replay.thresholds import Threshold
from .options import read_changes

THRESHOLD_MISSED = 3


def _job(options: Namespace) -> Job:
    if options.cameras and not options.calibration:
        raise InputError("--cameras chooses within the file that --calibration names")
    given = read_parameters(options.settings) | dict(dotted(read_changes(options)))
    parameters = Parameters.given(given | ({"node.rover": options.rover} if options.rover else {}))
    node, settings = parameters.node, parameters.pipeline
    named = (options.left, options.right, options.left_info, options.right_info, options.imu)
    return Job(
        options.bag,
        options.out,
        settings,
        node,
        Choice(*named, rectified=given.get("node.rectified"), compressed=node.compressed),
        options.calibration or (),
        options.cameras or (),
        topics=[topic.lstrip("/") for topic in options.outputs or ()],
        thresholds=[
            Threshold.parse(side, text) for side in ("min", "max") for text in vars(options)[side]
        ],
        other_inputs=[*options.settings, *map(Path, filter(None, [settings.rover.mask]))],
    )


def main(options: Namespace) -> int:
    summary = replay(_job(options))
    remarks = [
        *(f"note: {note}" for note in summary["notes"]),
        *(f"warning: {damage}" for damage in summary["damage"]),
        *(f"dropped {entry['count']}: {entry['reason']}" for entry in summary["drops"]),
        *(f"warning ({entry['count']}): {entry['reason']}" for entry in summary["warnings"]),
    ]
    for remark in remarks:
        print(*remark.split(), file=sys.stderr)
    print(headline(summary))
    for name, value in summary.get("scores", {}).items():
        print(f"{name:<16}{'not computed' if value is None else f'{value:.3f}'}")
    print(f"Wrote {options.out / REPORT} and the files beside it")
    if failed := [entry["message"] for entry in summary["thresholds"] if not entry["passed"]]:
        print("mars-perception:", "; ".join(failed), file=sys.stderr)
        return THRESHOLD_MISSED
    return 0
