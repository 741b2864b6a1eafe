# @package _global_
scene:
  type: arena
  size: 20.0 # m a side
  obstacles: 20 # boxes and cylinders
  obstacle_size: [0.6, 1.8] # m across
  goal_distance: [5.0, 15.0] # m
  # Any scene takes these two, and the other keys for pedestrians in urban.yaml.
  start_margin: 0.2 # m of room around the robot, at its start and at its goal
  pedestrians: 0
