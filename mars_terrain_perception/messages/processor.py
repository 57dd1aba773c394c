"""A pair of image messages in, output messages out. The node and replay both call this."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from ..camera.frame import StereoFrame
from ..pipeline import Pipeline
from ..settings import NodeSettings, Settings
from . import outputs
from .inputs import stamp_ns
from .locating import Locator
from .pairing import MessagePair

POSE_WAIT_S = 0.1  # how long a pair waits for its transform
TF_TOPIC, TF_TYPE = "/tf", "tf2_msgs/TFMessage"
EARLY = 0.95  # of the overlay's period: a camera at that very rate jitters around it


@dataclass(frozen=True)
class Answer:
    published: outputs.Published
    topics: Collection[str]  # those that were asked for, and are due
    posed: bool
    warnings: tuple[str, ...]

    def messages(self) -> Iterator[tuple[str, str, outputs.Fields]]:
        """Topic, type and fields, built one at a time so that the first need not wait."""
        published, result = self.published, self.published.result
        if not self.posed and result.ground and published.camera_frame:
            yield TF_TOPIC, TF_TYPE, outputs.map_transform(published)
        answered = [prompt for prompt in result.prompts if prompt.name in result.masks]
        for topic, output in outputs.with_masks(answered).items():
            if topic in self.topics and all(getattr(result, n) is not None for n in output.needs):
                yield topic, output.message_type, output.build(published)


class Processor:
    """Feed its `locator` the transforms and the IMU."""

    def __init__(self, pipeline: Pipeline, settings: NodeSettings) -> None:
        self.pipeline, self.settings = pipeline, settings
        self.locator = Locator(settings, pipeline.settings.camera.baseline_m)
        self._has_had_pose = False
        self._overlay_ns: int | None = None

    @property
    def offered(self) -> dict[str, outputs.Output]:
        return outputs.with_masks(self.pipeline.prompts)

    def tune(self, settings: NodeSettings, pipeline_settings: Settings) -> None:
        """Take settings that differ only in those marked LIVE. The map is kept."""
        self.pipeline.set_prompts(pipeline_settings.query.prompts)
        self.settings, self.pipeline.settings = settings, pipeline_settings
        self.locator.transforms.max_age_s = settings.max_pose_age_s

    def due(self, pair: MessagePair, topics: Collection[str]) -> list[str]:
        """The overlay is throttled by stamp, so that a replay picks the same frames."""
        early = self._overlay_ns is not None and (
            0 < stamp_ns(pair) - self._overlay_ns < EARLY * self.settings.overlay_period_s * 1e9
        )
        return [topic for topic in topics if not (early and topic == outputs.OVERLAY_TOPIC)]

    def awaits_pose(self, pair: MessagePair) -> bool:
        """Whether a transform that is still on its way would place this pair better."""
        return self._has_had_pose and not self.locator.knows(pair, exact=True)

    def process(self, pair: MessagePair, topics: Collection[str]) -> Answer:
        """Computes only what `topics` need."""
        frame, no_pose = self.locator.locate(pair.decode(self.settings.rectified), pair)
        self._has_had_pose |= not no_pose
        no_map = self.locator.doubt_baseline(frame, pair)
        if no_pose and self._has_had_pose:
            no_map = f"no cost map: {no_pose}"
        warning = no_map or (no_pose and f"{no_pose}: the map is one frame's view")

        topics = self.due(pair, topics)
        wanted = [output for topic, output in self.offered.items() if topic in topics]
        needs = {need for output in wanted for need in (*output.needs, *output.shows)}
        result = self.pipeline.process(frame, needs - ({"rocks", "cost_map"} if no_map else set()))
        if outputs.OVERLAY_TOPIC in topics:
            self._overlay_ns = stamp_ns(pair)
        stamp = {"sec": pair.header.stamp.sec, "nanosec": pair.header.stamp.nanosec}
        map_frame = self.settings.map_frame if no_pose else self.settings.odom_frame
        published = outputs.Published(
            result,
            stamp,
            pair.header.frame_id,
            map_frame,
            self.settings,
            self.pipeline.settings.rover,
        )
        warnings = _doubt_eyes(frame, pair), warning, *result.warnings
        return Answer(published, topics, not no_pose, tuple(filter(None, warnings)))


def _doubt_eyes(frame: StereoFrame, pair: MessagePair) -> str:
    left, right = frame.left[::16, ::16], frame.right[::16, ::16]
    if np.array_equal(left, right) and np.ptp(left):
        return f"{pair.topics.left_image} and {pair.topics.right_image} carry the same image"
    return ""
