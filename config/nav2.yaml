# Costmap and planner settings for Nav2 (Jazzy). Merge them into your Nav2 parameters, and match
# robot_radius to rover.radius_m. docs/navigation.md says why each setting is here.
global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      update_frequency: 5.0
      rolling_window: true
      width: 30
      height: 30
      resolution: 0.1
      robot_radius: 0.35
      track_unknown_space: true
      trinary_costmap: false
      lethal_cost_threshold: 100
      plugins: [terrain, watchdog, inflation]
      terrain:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /traverse/cost
        map_subscribe_transient_local: true
        footprint_clearing_enabled: true
      watchdog:
        plugin: nav2_costmap_2d::ObstacleLayer
        footprint_clearing_enabled: false
        observation_sources: obstacles
        obstacles:
          topic: /traverse/obstacles
          data_type: PointCloud2
          expected_update_rate: 2.0
          marking: true
          obstacle_max_range: 0.0
      inflation:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.75
        cost_scaling_factor: 5.0
        inflate_around_unknown: true

local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      update_frequency: 5.0
      rolling_window: true
      width: 6
      height: 6
      resolution: 0.1
      robot_radius: 0.35
      track_unknown_space: true
      trinary_costmap: false
      lethal_cost_threshold: 100
      plugins: [terrain, watchdog, inflation]
      terrain:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /traverse/cost
        map_subscribe_transient_local: true
        footprint_clearing_enabled: true
      watchdog:
        plugin: nav2_costmap_2d::ObstacleLayer
        footprint_clearing_enabled: false
        observation_sources: obstacles
        obstacles:
          topic: /traverse/obstacles
          data_type: PointCloud2
          expected_update_rate: 2.0
          marking: true
          obstacle_max_range: 0.0
      inflation:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.75
        cost_scaling_factor: 5.0
        inflate_around_unknown: true

planner_server:
  ros__parameters:
    planner_plugins: [GridBased]
    GridBased:
      plugin: nav2_smac_planner::SmacPlanner2D
      allow_unknown: false
      tolerance: 0.3
      cost_travel_multiplier: 2.0

controller_server:
  ros__parameters:
    costmap_update_timeout: 0.3
