# @package _global_
scene:
  type: map
  path: ??? # a ROS map's YAML file, or a list of them
  holdout: 0.2 # of a list, the fraction that only the test uses: the last, and at least one
  goal_distance: [5.0, 15.0] # m, shrunk to fit a small map
  start: null # [x, y] or [x, y, yaw] in the map's frame; null draws one for each episode
  goal: null # [x, y]
  region: null # [x, y] in the free space to draw them from; null is the largest
  # Unexplored space is a wall. With `unexplored_is_wall: false`, the map's free_thresh decides.
