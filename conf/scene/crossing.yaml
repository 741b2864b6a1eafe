# @package _global_
scene:
  type: crossing
  radius: 4.0 # m, of the circle that everyone crosses
  pedestrians: 5
  pedestrian_speed: [1.0, 1.0] # m/s
  pedestrian_radius: 0.3 # m
  pedestrians_yield: false

task:
  observations:
    - lidar
    - waypoint
    - forward_speed
    - turn_rate
    - command
    - pedestrian_cues
    - pedestrian_risks
