# The pendulum's default.
terms:
  success: {type: success, weight: 20}
  failure: {type: failure, weight: -20}
  progress: {type: progress, weight: 0.2, quantity: balance_distance}
  effort: {type: action_l2, weight: -0.001}

aliases:
  success_reward: success.weight
  failure_penalty: failure.weight
  progress_weight: progress.weight
  effort_weight: effort.weight
