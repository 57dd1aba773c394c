from pathlib import Path

import pytest
import yaml

from mars_terrain_perception import Settings
from mars_terrain_perception.messages.outputs import OUTPUTS

NAV2 = yaml.safe_load((Path(__file__).parents[1] / "config/nav2.yaml").read_text())


@pytest.mark.parametrize("name", ["global_costmap", "local_costmap"])
def test_the_costmaps_keep_our_cells_and_watch_our_topics(name):
    costmap, ours = NAV2[name][name]["ros__parameters"], Settings()
    assert (costmap["resolution"], costmap["robot_radius"]) == (
        ours.map.cell_m,
        ours.rover.radius_m,
    )
    assert (
        costmap["trinary_costmap"],
        costmap["track_unknown_space"],
        costmap["rolling_window"],
    ) == (False, True, True)
    watchdog = costmap["watchdog"]["obstacles"]
    assert OUTPUTS[costmap["terrain"]["map_topic"][1:]].message_type == "nav_msgs/OccupancyGrid"
    assert OUTPUTS[watchdog["topic"][1:]].message_type == "sensor_msgs/PointCloud2"
    assert watchdog["marking"]
    assert watchdog["expected_update_rate"] > 0
    assert NAV2["planner_server"]["ros__parameters"]["GridBased"]["allow_unknown"] is False
