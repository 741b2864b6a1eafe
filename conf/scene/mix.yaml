# @package _global_
scene:
  type: mix
  of: ??? # the names of scenes, which take turns. Name one twice to give it two turns
  parts: {} # keys for one of them, as in {urban: {pedestrians: 4}}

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
