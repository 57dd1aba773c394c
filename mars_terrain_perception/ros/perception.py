"""The perception node: stereo topics in, every output of the pipeline out."""

import functools
import math
import threading
import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from rclpy.qos import qos_profile_sensor_data

from ..errors import InputError
from ..jit import available_cores
from ..messages import outputs
from ..messages.inputs import stamp_ns
from ..messages.outputs import MAP_TOPIC
from ..messages.pairing import MessagePair
from ..messages.parameters import Parameters
from ..messages.processor import POSE_WAIT_S, TF_TOPIC, TF_TYPE, Answer, Processor
from ..pipeline import Pipeline
from ..results import Prompt
from ..settings import Settings, limits_in_use
from ..terrain.prompts import describe
from .camera import Camera
from .diagnostics import ERROR, OK, WARN, Rates, Status, explain
from .managed import ACTIVE, PERCEPTION, ManagedNode
from .plumbing import LATCHED, build, reuse_large_buffers, spin
from .prompts import PromptLoader
from .standing_map import StandingMap
from .topics import advertise, listen_to_tf, subscribe
from .worker import Worker

SILENCE_S = 3.0
LABEL_INFO = "vision_msgs/LabelInfo"
FIRST_PAIR = OK, "working on the first pair"


class PerceptionNode(ManagedNode):
    """The executor only pairs messages. A worker computes and publishes."""

    def __init__(self) -> None:
        super().__init__(PERCEPTION, report_period_s=1.0)
        self._publishing = threading.Lock()  # so that nothing follows a withdrawal
        self._outputs: dict[str, Any] = {}
        self._offer(())
        self._transforms = advertise(self, TF_TYPE, TF_TOPIC, 100)
        self._label_info = advertise(self, LABEL_INFO, "terrain/label_info", LATCHED)
        self._map = StandingMap(self._outputs[MAP_TOPIC])

        self._counts = Counter(
            dict.fromkeys(("left", "right", "input", "output", "dropped", "failed"), 0)
        )
        self._rates = Rates(self._counts, ("left", "right", "input", "output"))
        self._camera = Camera(self, self._counts, self._receive)
        self._processor: Processor | None = None
        self._computing = threading.Lock()  # making a pipeline retunes what a running one uses
        self._busy_since = math.inf
        self._epoch = 0  # a pair from before the last deactivation is not published
        self._paired_at = -math.inf
        self._has_fused = False
        self._status: Status = FIRST_PAIR
        self._last_frame: dict[str, Any] = {}
        self._logged_rig: object = None
        self._loader = PromptLoader()
        self._worker = Worker()
        self.every(0.2, self._camera.follow_publishers)
        self.every(0.1, self._withdraw_stale_map)
        self.begin()

    def configure(self) -> None:
        self._install(self._processor_for(self.parameters))

    def _processor_for(self, parameters: Parameters) -> Processor:
        with self._computing:
            return Processor(Pipeline(_leaving_cores(parameters.pipeline)), parameters.node)

    def _install(self, processor: Processor) -> None:
        self._offer(processor.pipeline.prompts)
        self._loader = PromptLoader()
        self._processor, self._has_fused, self._logged_rig = processor, False, None
        self._label_info.publish(build(LABEL_INFO, outputs.label_info(processor.pipeline.classes)))

    def _offer(self, prompts: Sequence[Prompt]) -> None:
        """Advertise the outputs, with these prompts' masks and no others."""
        offered = {  # Nav2's static layer subscribes as transient-local
            topic: self._outputs.get(topic)
            or advertise(self, output.message_type, topic, LATCHED if topic == MAP_TOPIC else 2)
            for topic, output in outputs.with_masks(prompts).items()
        }
        with self._publishing:
            for topic in self._outputs.keys() - offered.keys():
                self.destroy_publisher(self._outputs[topic])
            self._outputs = offered
        for prompt in prompts:
            self.get_logger().info(f"{outputs.MASK_PREFIX}{prompt.name}: {describe(prompt)}")

    def activate(self) -> None:
        assert self._processor
        locator, self._status = self._processor.locator, FIRST_PAIR
        self._camera.open(self._processor.settings)
        self.inputs += listen_to_tf(self, locator.transforms)
        self.inputs.append(
            subscribe(self, "sensor_msgs/Imu", "imu", locator.feed_imu, qos_profile_sensor_data)
        )

    def deactivate(self) -> None:
        self._camera.close()
        with self._publishing:
            self._epoch += 1
            self._map.withdraw()

    def cleanup(self) -> None:
        self._processor, self._last_frame = None, {}
        self._offer(())

    def retune(self, parameters: Parameters, new_map: Collection[str]) -> None:
        assert self._processor
        if not new_map:
            if (query := parameters.pipeline.query) != self.parameters.pipeline.query:
                self._offer(self._loader.understand(self._processor.pipeline, query.prompts))
            self._processor.tune(parameters.node, _leaving_cores(parameters.pipeline))
            self._camera.feed.max_skew_s = parameters.node.max_skew_s
            return
        names = ", ".join(new_map)
        if self.state == ACTIVE and self._has_fused:
            raise InputError(
                f"changing {names} starts an empty map, which would lose the hazards that are "
                "out of view: deactivate the node first"
            )
        processor = self._processor_for(parameters)  # first, so that a refusal changes nothing
        self.stop()
        self._install(processor)
        self.get_logger().warning(f"{names} changed: the map starts empty")
        if self.state == ACTIVE:
            self.activate()

    def _wanted(self) -> list[str]:
        return [topic for topic, out in self._outputs.items() if out.get_subscription_count()]

    def _receive(self, pair: MessagePair) -> None:
        assert self._processor
        self._paired_at = time.monotonic()
        self._counts["input"] += 1
        if topics := self._processor.due(pair, self._wanted()):
            job = self._processor, pair, topics, self._epoch, self._paired_at
            self._counts["dropped"] += self._worker.submit(functools.partial(self._work, *job))

    def _work(
        self, processor: Processor, pair: MessagePair, topics: list[str], epoch: int, since: float
    ) -> None:
        self._busy_since = time.monotonic()
        try:
            while processor.awaits_pose(pair) and time.monotonic() < since + POSE_WAIT_S:
                time.sleep(0.002)
            with self._computing:
                answer = processor.process(pair, topics)
            computed = time.monotonic()
            if self._publish(answer, epoch):
                done = time.monotonic()
                spans = {"publish": 1000 * (done - computed), "latency": 1000 * (done - since)}
                self._record(answer, stamp_ns(pair), spans)
        except Exception as error:  # one bad frame must not end the node
            self._counts["failed"] += 1
            self._status = ERROR, explain(error)
        self._busy_since = math.inf

    def _publish(self, answer: Answer, epoch: int) -> bool:
        cost_map = answer.published.result.cost_map
        for topic, kind, fields in answer.messages():
            message = build(kind, fields)
            with self._publishing:
                if epoch != self._epoch:
                    return False
                self._has_fused |= answer.posed and cost_map is not None
                # A prompt may have been removed since the pair came.
                if out := self._transforms if topic == TF_TOPIC else self._outputs.get(topic):
                    out.publish(message)
                if topic == MAP_TOPIC and cost_map:
                    self._map.note(cost_map.grid, answer.published.map_header, self.now_s())
        return True

    def _record(self, answer: Answer, at_ns: int, spans_ms: dict[str, float]) -> None:
        result = answer.published.result
        if result.rig != self._logged_rig:
            self._logged_rig = result.rig
            self.get_logger().info(limits_in_use(answer.published.rover, result.trusted_range_m))
        self._counts["output"] += 1
        self._status = (WARN, "; ".join(answer.warnings)) if answer.warnings else (OK, "running")
        self._last_frame = {
            "stamp_ns": at_ns,
            "density": f"{result.match.density:.3f}" if result.match else "",
            "up_source": result.ground.up_source if result.ground else "",
            "trusted_range_m": f"{result.trusted_range_m:.1f}",
            **{f"{stage}_ms": f"{ms:.1f}" for stage, ms in (result.timings_ms | spans_ms).items()},
        }

    def _withdraw_stale_map(self) -> None:
        if self.is_stale(self._map.since_s):  # without the lock, which a large cloud may hold
            with self._publishing:
                if self.is_stale(self._map.since_s):
                    self._map.withdraw()

    def status(self) -> Status:
        level, message = self._status
        if self._camera.fault:
            return ERROR, self._camera.fault
        if (busy_s := time.monotonic() - self._busy_since) > SILENCE_S:
            return (
                WARN,
                f"one pair has taken {busy_s:.0f} s so far; a first run compiles its kernels",
            )
        if time.monotonic() - self._paired_at > SILENCE_S:
            silence = self._camera.why_silent([out.topic_name for out in self._outputs.values()])
            if level == ERROR:
                return ERROR, f"{silence}; the last pair failed: {message}"
            return WARN, silence
        if not self._wanted():
            return OK, "pairs arrive, but nobody subscribes to an output, so nothing is computed"
        return level, message

    def figures(self) -> dict[str, Any]:
        counts, pipeline = self._counts, self._processor.pipeline if self._processor else None
        return {
            "backend": pipeline.backend if pipeline else "",
            "prompts": "; ".join(map(describe, pipeline.prompts if pipeline else ())),
            **self._rates.sample(),
            "frames": counts["output"],
            "dropped": counts["dropped"],
            "failed": counts["failed"],
            "unpaired": counts["left"] + counts["right"] - 2 * counts["input"],
            **self._last_frame,
        }

    def destroy_node(self) -> None:
        self.stop()
        self._worker.stop(timeout_s=2)
        super().destroy_node()


def _leaving_cores(settings: Settings) -> Settings:
    cores = available_cores()
    return replace(settings, threads=settings.threads or min(cores, max(cores // 2, 2), 64))


def main() -> int:
    reuse_large_buffers()
    return spin(PerceptionNode)
