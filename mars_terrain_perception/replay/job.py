"""A whole replay: from a bag to a bag of outputs, summary.json and report.html."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from .. import __version__
from ..errors import InputError
from ..messages.outputs import MASK_PREFIX, OUTPUTS
from ..messages.processor import Processor
from ..pipeline import Pipeline
from ..settings import NodeSettings, Settings, flatten
from ..terrain.prompts import read_prompts
from .calibration import infos_from_files, recorded_infos
from .discovery import Choice, discover
from .placing import placed
from .player import Player
from .reading import open_bag
from .report import report
from .thresholds import Threshold
from .writing import check_replaceable, write_bag

FORMAT_VERSION = 1
BAG, REPORT, SUMMARY = NAMES = "outputs", "report.html", "summary.json"
ALL = "all"
BULKY = ("depth", "points2")  # they follow from the disparity, and would dwarf the rest


@dataclass(frozen=True)
class Job:
    bag: Path
    out: Path
    settings: Settings = Settings()
    node: NodeSettings = NodeSettings()  # but whether images are rectified is in the choice
    choice: Choice = Choice()
    calibration: Sequence[Path] = ()  # in place of the bag's CameraInfo
    cameras: Sequence[str] = ()  # the eyes' names in it
    topics: Collection[str] = ()  # to write: ALL, or by default all but the BULKY
    thresholds: Sequence[Threshold] = ()
    other_inputs: Sequence[Path] = ()  # files that no output may replace


def replay(job: Job) -> dict[str, Any]:
    """Returns the summary. Nothing is written unless a frame comes through."""
    topics = _topics(job)
    with open_bag(job.bag) as bag:
        inputs = discover(bag.topics, job.choice, bool(job.calibration))
        _check_out(job.out, [*bag.files, *job.calibration, *job.other_inputs])
        if job.calibration:
            baseline_m = job.settings.camera.baseline_m
            infos = infos_from_files(bag, inputs, job.calibration, job.cameras, baseline_m)
        else:
            infos = recorded_infos(bag, inputs)
        node = replace(job.node, rectified=inputs.rectified)
        processor = Processor(Pipeline(job.settings), node)
        total = bag.topics[inputs.stereo.left_image].count
        with placed(job.out, NAMES) as folder:
            with (
                write_bag(folder / BAG, "replay") as writer,
                tqdm(total=total, unit="frame", disable=None) as progress,
            ):
                player = Player(bag, inputs, processor, writer, topics)
                player.play(infos, progress.update)
            damage = [f"{name} {cause}" for name, cause in bag.damage.items()]
            if not player.tally.frames:
                causes = [entry["reason"] for entry in player.tally.drops.listed()[:1]] + damage
                raise InputError(f"no frame could be processed: {'; '.join(causes)}")
            scores = player.scorer.finish()
            others = {name: getattr(inputs, name) for name in ("tf", "static_tf", "imu")}
            summary = {
                "format_version": FORMAT_VERSION,
                "package_version": __version__,
                "bag": job.bag.resolve().name,
                **player.tally.summary(),
                **scores,
                "truncated": bool(damage),
                "damage": damage,
                "topics": vars(inputs.stereo) | others,
                "rectified": inputs.rectified,
                "notes": list(inputs.notes),
                "changed_settings": _changed(job.settings, "") | _changed(job.node, "node."),
                "prompts": [asdict(prompt) for prompt in processor.pipeline.prompts],
                "backend": processor.pipeline.backend,
            }
            summary["thresholds"] = [threshold.check(summary) for threshold in job.thresholds]
            page = report(summary, player.tally.timeline, player.pictures.items)
            (folder / REPORT).write_text(page)
            (folder / SUMMARY).write_text(json.dumps(summary, indent=1) + "\n")
            _check_out(job.out, ())
    return summary


def _topics(job: Job) -> Collection[str]:
    known = [*OUTPUTS, *(MASK_PREFIX + name for name in read_prompts(job.settings.query.prompts))]
    if list(job.topics) in ([], [ALL]):
        return [topic for topic in known if job.topics or topic not in BULKY]
    if unknown := sorted(set(job.topics) - set(known)):
        raise InputError(f"unknown output '{unknown[0]}'; known: {', '.join(known)}")
    return job.topics


def _check_out(out: Path, inputs: Sequence[Path]) -> None:
    targets = [out.resolve() / name for name in NAMES]
    for path in inputs:
        for place in (path.resolve(), path.parent.resolve() / path.name):
            if any(place.is_relative_to(target) for target in targets):
                raise InputError(f"{path}: an output would replace it; choose another --out")
    for name in (REPORT, SUMMARY):
        if (out / name).is_dir():
            raise InputError(f"{out / name} is a folder; choose another --out")
    check_replaceable(out / BAG, "replay")


def _changed(settings: Settings | NodeSettings, prefix: str) -> dict[str, Any]:
    usual = {name: value for name, value, _ in flatten(type(settings)(), prefix)}
    return {name: value for name, value, _ in flatten(settings, prefix) if usual.get(name) != value}
