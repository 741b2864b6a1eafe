# Someone comes down the middle of a corridor.
type: layout
bounds: [0, 0, 14, 3]
start: {x: 1, y: [1.35, 1.65], yaw: [-0.2, 0.2]}
goal: {x: 12, y: 1.5}
people:
  - {path: [[12, 1.5], [0.6, 1.5]], speed: [0.8, 1.4], spread: 0.3}
