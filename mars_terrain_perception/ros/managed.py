"""What both nodes are: lifecycle nodes with checked parameters, which say why they are silent."""

import time
from collections.abc import Callable, Collection
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy

from ..errors import InputError
from ..messages.parameters import QOS_PREFIX, ROS_OWN, Parameters
from ..settings import NEW_MAP
from .diagnostics import ERROR, WARN, Diagnostics, Status, explain
from .parameters import declare_parameters

PERCEPTION, PLANNER = "terrain_perception", "traverse_planner"
UNCONFIGURED, INACTIVE, ACTIVE, FINALIZED = "unconfigured", "inactive", "active", "finalized"
LAST_WORD = Duration(seconds=1)  # the wait for subscribers to take a withdrawal, at exit


class ManagedNode(LifecycleNode):
    """A subclass advertises and calls `begin` in `__init__`, and subscribes in `activate`."""

    def __init__(self, name: str, report_period_s: float) -> None:
        try:
            super().__init__(name, automatically_declare_parameters_from_overrides=True)
        except ValueError as error:
            raise InputError(f'{error}: for an empty list, write [""] and not []') from error
        self.parameters = declare_parameters(self)
        self.state = UNCONFIGURED
        self.inputs: list[Any] = []  # the subscriptions that end with the active state
        self._role, self._failure = name, ""
        self._reported_ns = -1
        self._diagnostics = Diagnostics(self)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.every(report_period_s, self._report)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = self._refusing(service.callback)

    def configure(self) -> None:
        raise NotImplementedError

    def activate(self) -> None:
        raise NotImplementedError

    def deactivate(self) -> None:
        """Withdraw whatever a rover might still drive by."""
        raise NotImplementedError

    def cleanup(self) -> None:
        raise NotImplementedError

    def retune(self, parameters: Parameters, new_map: Collection[str]) -> None:
        """Take changed parameters once configured, or raise. `new_map` names those so marked."""
        raise NotImplementedError

    def status(self) -> Status:
        """While active."""
        raise NotImplementedError

    def figures(self) -> dict[str, Any]:
        return {}

    def begin(self) -> None:
        """A node that starts itself and cannot is ended, since nobody is there to try again."""
        if self.parameters.node.autostart:
            for trigger in (self.trigger_configure, self.trigger_activate):
                if trigger() != TransitionCallbackReturn.SUCCESS:
                    raise InputError(self._failure)

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """On the steady clock, which a paused simulation does not stop."""
        self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def now_s(self) -> float:
        """For ages. A simulation's time where there is one: nothing grows stale in a pause."""
        clock = self.get_clock()
        return (clock.ros_time_is_active and clock.now().nanoseconds / 1e9) or time.monotonic()

    def is_stale(self, since_s: float) -> bool:
        return abs(self.now_s() - since_s) > self.parameters.node.map_timeout_s

    def on_configure(self, _: Any) -> Any:
        return self._enter(INACTIVE, self.configure)

    def on_activate(self, _: Any) -> Any:
        return self._enter(ACTIVE, self.activate)

    def on_deactivate(self, _: Any) -> Any:
        return self._enter(INACTIVE, self.stop)

    def on_cleanup(self, _: Any) -> Any:
        return self._enter(UNCONFIGURED, self.cleanup)

    def on_shutdown(self, _: Any) -> Any:
        return self._enter(FINALIZED, self.stop, self.cleanup)

    def stop(self) -> None:
        while self.inputs:
            self.destroy_subscription(self.inputs.pop())
        self.deactivate()

    def _enter(self, state: str, *steps: Callable[[], None]) -> Any:
        try:
            for step in steps:
                step()
        except Exception as error:  # rclpy would swallow it without a word
            self._failure = explain(error)
            if state == ACTIVE:
                self.stop()
            return TransitionCallbackReturn.FAILURE
        self.state, self._failure = state, ""
        return TransitionCallbackReturn.SUCCESS

    def _refusing(self, change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        """rclpy raises at a transition that the state does not have, and never answers."""

        def answer(request: Any, response: Any) -> Any:
            try:
                return change_state(request, response)
            except RuntimeError:
                self.get_logger().warning(
                    f"no transition {request.transition.id} when {self.state}"
                )
                return ChangeState.Response(success=False)

        return answer

    def _on_parameters(self, changes: list[Any]) -> SetParametersResult:
        try:
            self._change({change.name: change.value for change in changes})
        except Exception as error:
            return SetParametersResult(successful=False, reason=explain(error))
        return SetParametersResult(successful=True)

    def _change(self, changes: dict[str, Any]) -> None:
        if any(name.startswith(QOS_PREFIX) for name in changes):
            raise InputError("qos_overrides are set at start-up")
        known = self.parameters.by_name()
        changes = {
            name: value
            for name, value in changes.items()
            if not name.startswith(ROS_OWN) and value != known[name][0]
        }
        for name in changes:
            if (owner := PLANNER if name.startswith("planner.") else PERCEPTION) != self._role:
                raise InputError(f"this node does not use '{name}': set it on {owner}")
        parameters = self.parameters.changed(changes)
        if changes and self.state in (INACTIVE, ACTIVE):
            self.retune(
                parameters, [n for n in changes if known[n][1].metadata["change"] == NEW_MAP]
            )
        self.parameters = parameters

    def _report(self) -> None:
        if self._failure:
            level, message = ERROR, f"{self.state}, since a transition failed: {self._failure}"
        elif self.state != ACTIVE:
            level, message = WARN, f"{self.state}: only an active node publishes"
        else:
            level, message = self.status()
        clock = self.get_clock()
        before_ns, self._reported_ns = self._reported_ns, clock.now().nanoseconds
        if clock.ros_time_is_active and before_ns == self._reported_ns:
            cause = "is paused" if before_ns else "has not been published, and use_sim_time is set"
            level, message = max(level, WARN), f"/clock {cause}; {message}"
        self._diagnostics.report(level, message, {"state": self.state, **self.figures()})

    def destroy_node(self) -> None:
        if self.state != FINALIZED:
            self.trigger_shutdown()
        for publisher in self.publishers:
            if publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
                publisher.wait_for_all_acked(LAST_WORD)
        super().destroy_node()
