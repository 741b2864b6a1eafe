# @package _global_
# Isaac Lab's navigation task. docs/experiments.md says where it differs.
defaults:
  - override /sim: fast
  - override /robot: holonomic
  - override /scene: layout
  - override /rewards: isaac_navigation

task:
  dt: 0.2
  max_steps: 40
  arrival_radius: 0.5
  goal_heading: true
  heading_tolerance: null
  on_success: continue
  observations: [goal, goal_heading_error, forward_speed, lateral_speed, turn_rate]
scene:
  bounds: [-15, -15, 15, 15]
  start: {x: 0, y: 0}
  goal: {x: [-3, 3], y: [-3, 3]}
  waypoints: false
