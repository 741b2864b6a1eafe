# Someone strolls ahead of the robot, too slowly to be followed.
type: layout
bounds: [0, 0, 16, 3]
start: {x: 1, y: [1.35, 1.65], yaw: [-0.2, 0.2]}
goal: {x: 14.5, y: 1.5}
people:
  - {path: [[4.5, 1.5], [15.4, 1.5]], speed: [0.15, 0.3], spread: 0.3}
