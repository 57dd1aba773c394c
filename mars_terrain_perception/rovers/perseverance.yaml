format_version: 1
rover:
  max_step_m: 0.2  # 5 cm under the clearance that its flight planner keeps
  max_slope_deg: 30.0
  max_roughness_m: 0.15
  radius_m: 2.0
  # The 3.0 x 2.7 m rover with its stowed arm and its power source, and a margin.
  body_front_m: 1.9
  body_back_m: 2.1
  body_width_m: 2.9
planner:
  blind_zone_m: 8.0  # its footprint fits in a quarter tile's view only this far out
