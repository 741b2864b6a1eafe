# In the form in which Isaac Lab saves a run's config.
decimation: 40
episode_length_s: 8.0
sim: {dt: 0.005, gravity: !!python/tuple [0.0, 0.0, -9.81]}
actions:
  walk: {class_type: "legs:PreTrainedPolicyAction"}
commands:
  pose:
    resampling_time_range: !!python/tuple [8.0, 8.0]
    ranges: {pos_x: !!python/tuple [-3.0, 3.0], pos_y: !!python/tuple [-2.0, 2.0]}
terminations:
  time_out: {func: "isaaclab.envs.mdp.terminations:time_out", time_out: true}
  bumped:
    func: isaaclab.envs.mdp.terminations:illegal_contact
    time_out: false
    params:
      sensor_cfg: {body_ids: !!python/object/apply:builtins.slice [null, null, null]}
  fell: {func: "isaaclab.envs.mdp.terminations:bad_orientation", time_out: false}
rewards:
  ended: {func: "isaaclab.envs.mdp.rewards:is_terminated", weight: -400.0, params: {}}
  near:
    func: isaaclab_tasks.navigation.mdp.rewards:position_command_error_tanh
    weight: 0.5
    params: {std: 2.0, command_name: pose}
  torques: {func: "isaaclab.envs.mdp.rewards:joint_torques_l2", weight: -1.0e-05}
  switched_off: null
