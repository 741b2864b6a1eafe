# @package _global_
scene:
  type: urban
  size: 26.0 # m a side
  road_width: 3.0 # m
  sidewalk_width: 2.5 # m
  furniture: 16 # posts, bins and benches
  pedestrians: 9
  pedestrian_speed: [0.6, 1.4] # m/s
  pedestrian_radius: 0.25 # m
  pedestrians_yield: false # whether they avoid the robot; or the chance, or [low, high] of it
  pedestrian_model: steering # or orca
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
  fast: {steps: 6_000_000}

sac_tuning: &off_policy
  fast:
    steps: 1_000_000
    num_envs: 64
    learner: {hidden: [128, 128], learning_rate: 1.0e-3, steps_per_update: 64}
td3_tuning: *off_policy
recurrent_ppo_tuning:
  fast: {steps: 2_000_000}
