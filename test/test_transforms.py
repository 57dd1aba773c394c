from types import SimpleNamespace as Message

import numpy as np
import pytest

from mars_terrain_perception import InputError
from mars_terrain_perception.messages.transforms import Transforms


def tf(parent, child, second, x=0.0, yaw=0.0):
    transform = Message(
        translation=Message(x=x, y=0, z=0),
        rotation=Message(x=0, y=0, z=np.sin(yaw / 2), w=np.cos(yaw / 2)),
    )
    header = Message(frame_id=parent, stamp=Message(sec=second, nanosec=0))
    return Message(transforms=[Message(header=header, child_frame_id=child, transform=transform)])


@pytest.fixture
def tree():
    tree = Transforms(0.2)
    tree.feed(tf("base", "camera", 0, x=1), static=True)
    tree.feed(tf("/base", "imu", 0, x=-1), static=True)
    tree.feed(tf("odom", "base", 11, x=4, yaw=np.pi / 2))
    tree.feed(tf("odom", "base", 10, x=2))
    return tree


def test_a_chain_is_interpolated_and_inverted(tree):
    pose = tree.lookup("odom", "camera", 10_500_000_000)
    assert pose[:3, 3] == pytest.approx((3 + np.sqrt(0.5), np.sqrt(0.5), 0))
    assert tree.lookup("camera", "odom", 10_500_000_000) @ pose == pytest.approx(np.eye(4))
    assert tree.lookup("imu", "camera", 99 * 10**9)[0, 3] == 2


def test_a_missing_or_stale_transform_names_both_frames(tree):
    assert tree.lookup("odom", "base", 11_100_000_000)[0, 3] == 4
    with pytest.raises(InputError, match="from 'odom' to 'camera' is stale"):
        tree.lookup("odom", "camera", 11_300_000_000)
    with pytest.raises(InputError, match="no transform from 'map' to 'camera'"):
        tree.lookup("map", "camera", 0)


def test_a_jump_back_drops_the_future(tree):
    tree.feed(tf("odom", "base", 1, x=7))
    assert tree.lookup("odom", "base", 10**9)[0, 3] == 7
    with pytest.raises(InputError, match="stale"):
        tree.lookup("odom", "base", 10 * 10**9)
