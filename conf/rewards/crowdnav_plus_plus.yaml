# CrowdNav++'s reward, without its term for the paths that people are predicted to take.
terms:
  arrival: {type: arrival, weight: 10}
  collision: {type: collision, weight: -20}
  discomfort:
    expr: relu(margin - pedestrian_clearance) * dt
    params: {margin: 0.25}
    when: not terminated
    weight: -10
  progress:
    type: progress
    quantity: goal_distance
    when: not terminated and pedestrian_clearance >= 0.25
    weight: 2
