# @package _global_
scene:
  type: map
  path: ??? # a ROS map's YAML file
  goal_distance: [5.0, 15.0] # m, shrunk to fit a small map
  start: null # [x, y] or [x, y, yaw] in the map's frame; null draws one for each episode
  goal: null # [x, y]

ppo_tuning:
  fast:
    steps: 1_000_000
