# Someone cuts a corner from the other side, and is seen late.
type: layout
bounds: [0, 0, 9, 9]
boxes:
  - {x: 3, y: 6, length: 6, width: 6}
mirror: true # every other episode has it from the other side
start: {x: 1, y: [1.3, 1.7], yaw: [-0.2, 0.2]}
goal: {x: 7.5, y: 8}
people:
  - path: [[6.6, 6], [6.6, 2.9], [5.6, 2.4], [0.6, 1.5]]
    speed: [0.8, 1.2]
    spread: 0.15
    start_within: [4.6, 5.4]
