<?xml version="1.0"?>
<package format="3">
  <name>mars_terrain_perception</name>
  <version>0.4.0</version>
  <description>Terrain classes, rocks, dense stereo and traverse cost for planetary rovers</description>
  <maintainer email="maintainers@example.org">The mars_terrain_perception maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- numba, ONNX Runtime and the other libraries in setup.py come from pip; see docs/ros.md. -->
  <!-- rviz2 and ros2bag are left out: a rover needs neither unless it is launched with them. -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>stereo_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <test_depend>cv_bridge</test_depend>
  <test_depend>launch_testing</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>rosgraph_msgs</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
