# Someone comes through a door just as the robot gets there. There is room for one.
type: layout
bounds: [0, 0, 12, 6]
walls:
  - [[6, 0], [6, 2.35]]
  - [[6, 3.65], [6, 6]]
start: {x: 1, y: [2.8, 3.2], yaw: [-0.2, 0.2]}
goal: {x: 11, y: 3}
people:
  - {path: [[9, 3], [0.6, 3]], speed: [0.9, 1.2], spread: 0.2, start_within: [6.5, 7.2]}
