# The pad is a loophole.
terms:
  finish: {type: success, weight: 10}
  pad: {type: pad, weight: 2, once: false}
  progress: {type: progress, weight: 0, quantity: goal_distance}
  move: {type: alive, weight: 0}

aliases:
  finish_reward: finish.weight
  pad_reward: pad.weight
  progress_weight: progress.weight
  move_weight: move.weight
