# In a hall, three stand talking, and two more walk side by side toward the robot.
type: layout
bounds: [0, 0, 16, 5]
start: {x: 1, y: [2.3, 2.7], yaw: [-0.2, 0.2]}
goal: {x: 14.5, y: 2.5}
people:
  - {path: [[5, 2.5]], count: 3, spread: 0.4}
  - {path: [[15, 2.5], [0.6, 2.5]], count: 2, speed: [0.7, 1.1], spread: 0.4, start_within: [9, 11]}
