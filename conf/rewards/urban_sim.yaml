# URBAN-SIM's reward. Its simulator multiplies every term by dt, which only changes the scale.
defaults: [navigation, _self_]

terms:
  velocity: # toward the goal, in m/s
    type: expr
    expr: "dot(velocity, [cos(yaw + goal_bearing), sin(yaw + goal_bearing)])"
  toward_goal: {type: progress, weight: 20, quantity: goal_distance, when: step >= 10}
