# CrowdNav's reward, fixed: from scratch, PPO learns only to keep away under the original.
defaults: [crowd_original, _self_]

terms:
  potential: {type: potential, weight: 0.1, quantity: goal_distance}
