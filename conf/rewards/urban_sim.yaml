# URBAN-SIM's reward: our five terms, and motion toward the goal.
defaults: [navigation, _self_]

terms:
  toward_goal: {type: goal_speed, weight: 20, when: step > 10}
