"""Writing a rosbag2, and knowing one that was written here."""

import contextlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rosbags import interfaces as ros
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from ..errors import InputError
from ..messages.outputs import Fields
from .reading import METADATA, read_metadata
from .types import build, serialise, typestore

MAX_QUEUED = 16  # messages: about a frame's


class BagWriter:
    """It compresses on another thread, so what it is given must not be changed afterwards."""

    def __init__(self, writer: Writer, thread: ThreadPoolExecutor) -> None:
        self._writer, self._thread = writer, thread
        self._queued: deque[Future[None]] = deque()
        self._links: dict[str, ros.Connection] = {}

    def write(
        self, topic: str, kind: str, fields: Fields, time_ns: int, latched: bool = False
    ) -> None:
        self.copy(topic, build(kind, fields), time_ns, latched)

    def copy(self, topic: str, message: Any, time_ns: int, latched: bool = False) -> None:
        self._queued.append(self._thread.submit(self._store, topic, message, time_ns, latched))
        self.flush(MAX_QUEUED)

    def flush(self, left: int = 0) -> None:
        """Raises what went wrong in writing."""
        while len(self._queued) > left:
            self._queued.popleft().result()

    def _store(self, topic: str, message: Any, time_ns: int, latched: bool) -> None:
        if topic not in self._links:
            self._links[topic] = self._writer.add_connection(
                topic,
                message.__msgtype__,
                typestore=typestore(),
                offered_qos_profiles=[_qos(latched)],
            )
        self._writer.write(self._links[topic], time_ns, serialise(message))


def _qos(latched: bool) -> ros.Qos:
    unlimited = ros.QosTime(0, 0)
    return ros.Qos(
        history=ros.QosHistory.KEEP_LAST,
        depth=10,
        reliability=ros.QosReliability.RELIABLE,
        durability=ros.QosDurability.TRANSIENT_LOCAL if latched else ros.QosDurability.VOLATILE,
        deadline=unlimited,
        lifespan=unlimited,
        liveliness=ros.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unlimited,
        avoid_ros_namespace_conventions=False,
    )


@contextlib.contextmanager
def write_bag(folder: Path, command: str) -> Iterator[BagWriter]:
    """MCAP in zstd chunks, marked with the `command` that wrote it."""
    # Version 9 names its QoS in a way that releases before Jazzy cannot read.
    writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    writer.set_custom_data("written_by", f"mars-perception {command}")
    with writer, ThreadPoolExecutor(1) as thread:
        yield (bag := BagWriter(writer, thread))
        bag.flush()


def check_replaceable(folder: Path, command: str) -> None:
    """It must be absent, empty, or a bag from `command` and nothing else."""
    if not (folder.exists() or folder.is_symlink()):
        return
    if folder.is_dir() and not folder.is_symlink():
        metadata = read_metadata(folder)
        ours = metadata.get("custom_data") == {"written_by": f"mars-perception {command}"}
        files = {METADATA, *metadata.get("relative_file_paths", ())} if ours else set()
        if all(file.name in files for file in folder.iterdir()):
            return
    raise InputError(f"{folder} holds something that {command} did not write; choose another --out")
