# @package _global_
# A steered robot must come to rest in one of three bays.
defaults:
  - override /sim: fast
  - override /robot: coco_steered
  - override /scene: layout
  - override /rewards: parking

robot:
  limits: {speed: 1.0, reverse_speed: 0.5}
task:
  dt: 0.2
  max_steps: 150
  arrival_radius: 0.3
  arrival_speed: 0.05
  goal_heading: true
  heading_tolerance: 0.3
  quantities:
    # The robot's place in the goal's frame: ahead, to the left.
    from_bay: "[-sum(goal * goal_heading), goal[0] * goal_heading[1] - goal[1] * goal_heading[0]]"
    parking_error: "norm([from_bay[0], 2 * from_bay[1], goal_heading_error, speed / 2])"
  observations: [lidar, waypoint, from_bay, goal_heading, forward_speed, steering]
scene:
  bounds: [-4, -3, 4, 3]
  boxes: # parked robots, which leave three bays 1 m wide
    - {x: -3, y: 2.4, length: 0.5, width: 0.7}
    - {x: -2.25, y: 2.4, length: 0.5, width: 0.7}
    - {x: -0.75, y: 2.4, length: 0.5, width: 0.7}
    - {x: 0.75, y: 2.4, length: 0.5, width: 0.7}
    - {x: 2.25, y: 2.4, length: 0.5, width: 0.7}
    - {x: 3, y: 2.4, length: 0.5, width: 0.7}
  start: {x: [-3, 3], y: [-2, 0]}
  goal:
    - {x: -1.5, y: 2.3, yaw: 1.5708}
    - {x: 0, y: 2.3, yaw: 1.5708}
    - {x: 1.5, y: 2.3, yaw: 1.5708}
  waypoints: false
learner:
  initial_action: [] # it may as well back in
