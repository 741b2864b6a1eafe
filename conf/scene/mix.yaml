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
  fast:
    steps: 2_500_000
    learner:
      hidden: [128, 128]
      epochs: 1
      minibatch: 1024
      learning_rate: 4.0e-3
      entropy: 0.005
      gae_lambda: 0.9
