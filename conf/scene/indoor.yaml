# @package _global_
scene:
  type: indoor
  length: 20.0 # m, along the main corridor
  width: 14.0 # m
  corridor_width: [1.8, 3.0] # m
  room_size: [3.0, 7.0] # m, along the corridor
  door_width: [0.9, 1.6] # m
  furniture: 10 # pieces, at most
  pedestrians: 6
  pedestrians_yield: true # nobody could avoid those who burst blindly through a door
  goal_distance: [5.0, 15.0] # m, in a straight line

task:
  observations:
    - lidar
    - waypoint
    - route_distance
    - forward_speed
    - turn_rate
    - command
    - pedestrian_cues
    - pedestrian_risks

ppo_tuning:
  fast: {steps: 4_000_000}
